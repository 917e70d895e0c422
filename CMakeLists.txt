cmake_minimum_required(VERSION 3.16)
project(stageguard_ros)

find_package(action_msgs REQUIRED)
find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/RunSkill.action
  action/WatchStage.action
  msg/Checks.msg
  msg/Explanation.msg
  msg/Progress.msg
  msg/Transition.msg
  srv/ArmStage.srv
  srv/CheckStage.srv
  srv/SetPlan.srv
  srv/StartEpisode.srv
  DEPENDENCIES action_msgs std_msgs
)

# rosidl exports NumPy's include folder, which CMake refuses when NumPy is in our own .venv.
set(bindings ${PROJECT_NAME}__rosidl_generator_py)
if(TARGET ${bindings})
  get_target_property(includes ${bindings} INTERFACE_INCLUDE_DIRECTORIES)
  if(includes)
    list(FILTER includes EXCLUDE REGEX "/\\.venv[^/]*/")
    set_target_properties(${bindings} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${includes}")
  endif()
endif()

# rosidl has already installed a Python package of this name, so the modules go in beside its
# `msg`, `srv` and `action`, and its own top-level __init__.py stays.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME}/
  DESTINATION ${python_dir}/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE
  REGEX "${PROJECT_NAME}/__init__\\.py$" EXCLUDE
)

install(PROGRAMS bin/executor bin/monitor bin/stageguard DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY config examples launch models
  DESTINATION share/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
