# control_msgs has no wheel, so a pip install builds the one action that the controller offers.
cmake_minimum_required(VERSION 3.20)
project(control_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} msg/GripperCommand.msg action/GripperCommand.action)
ament_package()
