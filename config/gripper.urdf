<robot name="softsense_gripper">
  <material name="gripper_palm">
    <color rgba="0.35 0.37 0.4 1" />
  </material>
  <material name="gripper_silicone">
    <color rgba="0.9 0.88 0.82 0.8" />
  </material>
  <link name="gripper">
    <visual>
      <origin xyz="0 0 -0.004" />
      <geometry>
        <cylinder radius="0.046" length="0.008" />
      </geometry>
      <material name="gripper_palm" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.004" />
      <geometry>
        <cylinder radius="0.046" length="0.008" />
      </geometry>
    </collision>
  </link>
  <link name="gripper_gap" />
  <joint name="gripper_gap_joint" type="prismatic">
    <parent link="gripper" />
    <child link="gripper_gap" />
    <origin xyz="0 0 0" rpy="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="0" upper="0.115904913" effort="1" velocity="0.015" />
  </joint>
  <link name="finger_a_bar">
    <visual>
      <origin xyz="-0.004 0 0.054" />
      <geometry>
        <box size="0.008 0.016 0.108" />
      </geometry>
      <material name="gripper_silicone" />
    </visual>
    <collision>
      <origin xyz="-0.004 0 0.054" />
      <geometry>
        <box size="0.008 0.016 0.108" />
      </geometry>
    </collision>
  </link>
  <joint name="finger_a_bar_joint" type="revolute">
    <parent link="gripper" />
    <child link="finger_a_bar" />
    <origin xyz="0.03 0 0" rpy="0 -0.261799387799 -3.14159265359" />
    <axis xyz="0 1 0" />
    <limit lower="-3.14159265359" upper="3.14159265359" effort="1" velocity="3.14159265359" />
    <mimic multiplier="-4.68728587053" offset="0.54327946103" joint="gripper_gap_joint" />
  </joint>
  <link name="finger_b_bar">
    <visual>
      <origin xyz="-0.004 0 0.054" />
      <geometry>
        <box size="0.008 0.016 0.108" />
      </geometry>
      <material name="gripper_silicone" />
    </visual>
    <collision>
      <origin xyz="-0.004 0 0.054" />
      <geometry>
        <box size="0.008 0.016 0.108" />
      </geometry>
    </collision>
  </link>
  <joint name="finger_b_bar_joint" type="revolute">
    <parent link="gripper" />
    <child link="finger_b_bar" />
    <origin xyz="-0.015 0.025980762114 0" rpy="0 -0.261799387799 -1.0471975512" />
    <axis xyz="0 1 0" />
    <limit lower="-3.14159265359" upper="3.14159265359" effort="1" velocity="3.14159265359" />
    <mimic multiplier="-4.68728587053" offset="0.54327946103" joint="gripper_gap_joint" />
  </joint>
  <link name="finger_c_bar">
    <visual>
      <origin xyz="-0.004 0 0.054" />
      <geometry>
        <box size="0.008 0.016 0.108" />
      </geometry>
      <material name="gripper_silicone" />
    </visual>
    <collision>
      <origin xyz="-0.004 0 0.054" />
      <geometry>
        <box size="0.008 0.016 0.108" />
      </geometry>
    </collision>
  </link>
  <joint name="finger_c_bar_joint" type="revolute">
    <parent link="gripper" />
    <child link="finger_c_bar" />
    <origin xyz="-0.015 -0.025980762114 0" rpy="0 -0.261799387799 1.0471975512" />
    <axis xyz="0 1 0" />
    <limit lower="-3.14159265359" upper="3.14159265359" effort="1" velocity="3.14159265359" />
    <mimic multiplier="-4.68728587053" offset="0.54327946103" joint="gripper_gap_joint" />
  </joint>
</robot>
