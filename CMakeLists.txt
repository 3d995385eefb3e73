cmake_minimum_required(VERSION 3.16)
project(siamhsft_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR} msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES builtin_interfaces geometry_msgs std_msgs)

# The generator already owns a Python package of this name, so the sources join it.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_dir}/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)

# Executables run on the Python that builds them, which may be a virtual environment's.
function(install_main name module destination)
  configure_file(cmake/main.py.in ${CMAKE_BINARY_DIR}/mains/${name} @ONLY)
  install(PROGRAMS ${CMAKE_BINARY_DIR}/mains/${name} DESTINATION ${destination})
endfunction()

file(GLOB node_files CONFIGURE_DEPENDS ${PROJECT_NAME}/nodes/*_node.py)
foreach(node_file ${node_files})
  get_filename_component(node ${node_file} NAME_WE)
  install_main(${node} nodes.${node} lib/${PROJECT_NAME})
endforeach()
install_main(siamhsft cli bin)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
