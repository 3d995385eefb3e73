<?xml version="1.0" encoding="UTF-8"?>
<!-- For ./dev: room for large frames, and no traffic beyond this machine. The discovery range
     LOCALHOST is not enough, since it still listens on every interface. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy_memory</transport_id>
      <type>SHM</type>
      <segment_size>41943040</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
      <maxInitialPeersRange>16</maxInitialPeersRange>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="loopback" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>roomy_memory</transport_id>
        <transport_id>network</transport_id>
      </userTransports>
      <builtin>
        <avoid_builtin_multicast>true</avoid_builtin_multicast>
        <metatrafficUnicastLocatorList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </metatrafficUnicastLocatorList>
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </initialPeersList>
      </builtin>
    </rtps>
  </participant>
</profiles>
