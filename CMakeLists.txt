cmake_minimum_required(VERSION 3.16)
project(siamhsft_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} msg/TrackerStatus.msg srv/SetTarget.srv srv/SetTargetPoint.srv
  DEPENDENCIES builtin_interfaces std_msgs)

# The generator already owns a Python package of this name, so the sources join it.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_dir}/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)

# Executables run on the Python that builds them, which may be a virtual environment's.
function(install_main name module destination)
  configure_file(cmake/main.py.in ${CMAKE_BINARY_DIR}/mains/${name} @ONLY)
  install(PROGRAMS ${CMAKE_BINARY_DIR}/mains/${name} DESTINATION ${destination})
endfunction()

foreach(node tracker_node video_node console_node gimbal_node simulator_node)
  install_main(${node} nodes.${node} lib/${PROJECT_NAME})
endforeach()
install_main(siamhsft cli bin)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
