cmake_minimum_required(VERSION 3.20)
project(softsense_ros)

option(MESSAGES_ONLY "Build only the messages, as setup.py does" OFF)

find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES geometry_msgs std_msgs)
ament_export_dependencies(rosidl_default_runtime)

if(NOT MESSAGES_ONLY)
  install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

  function(install_program name module destination)
    configure_file(cmake/program.in programs/${name} @ONLY)
    install(PROGRAMS "${PROJECT_BINARY_DIR}/programs/${name}" DESTINATION ${destination})
  endfunction()

  install_program(softsense softsense_ros bin)
  foreach(name bag_play launch_plan)
    install_program(${name} softsense_ros.cli.${name} lib/${PROJECT_NAME})
  endforeach()
  file(GLOB nodes CONFIGURE_DEPENDS softsense_ros/ros/nodes/*_node.py)
  foreach(node ${nodes})
    get_filename_component(name "${node}" NAME_WE)
    install_program(${name} softsense_ros.ros.nodes.${name} lib/${PROJECT_NAME})
  endforeach()

  if(BUILD_TESTING)
    find_package(ament_cmake_pytest REQUIRED)
    ament_add_pytest_test(launch test/launch TIMEOUT 600 WORKING_DIRECTORY "${PROJECT_BINARY_DIR}/programs")
  endif()
endif()

ament_package()

if(NOT MESSAGES_ONLY)
  # The generator installs a Python package of our name, and our modules join it. This follows
  # ament_package(), in which Lyrical installs the generated, empty __init__.py that ours replaces.
  # The patterns exclude what an editable pip install has generated.
  install(
    DIRECTORY softsense_ros/ DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}"
    PATTERN __pycache__ EXCLUDE PATTERN msg EXCLUDE PATTERN srv EXCLUDE PATTERN "*.so" EXCLUDE
  )
  install(DIRECTORY config msg DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}/share")
endif()
