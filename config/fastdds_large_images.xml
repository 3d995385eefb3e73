<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's stock shared memory is smaller than one camera frame, so best-effort frames get lost.
     The room must be on the publisher's side: name this file in the camera driver's
     FASTRTPS_DEFAULT_PROFILES_FILE (FASTDDS_DEFAULT_PROFILES_FILE from Kilted on).
     track.launch.py does so for the video node and the tracker. -->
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
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>roomy_memory</transport_id>
        <transport_id>network</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
