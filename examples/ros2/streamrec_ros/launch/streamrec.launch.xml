<launch>
  <arg name="endpoint" default="tcp://127.0.0.1:5556" description="Where the daemon publishes"/>
  <arg name="operator" default="operator" description="The stream to follow"/>
  <arg name="steer" default="false" description="Whether to publish cmd_vel"/>
  <arg name="table" default="$(find-pkg-share streamrec_ros)/config/steering.toml"/>
  <arg name="stamped" default="false" description="TwistStamped in place of Twist, as diff_drive_controller needs from Jazzy on"/>
  <arg name="cmd_vel" default="cmd_vel" description="The topic that the robot's controller subscribes to"/>
  <arg name="send_frames" default="false" description="Whether to send a topic to the daemon"/>
  <arg name="source" default="udp://127.0.0.1:9000" description="The daemon's source"/>
  <arg name="joints" default="[hand]" description="The name of each pose in a PoseArray"/>
  <arg name="poses" default="poses" description="A topic of PoseArray"/>
  <arg name="imu" default="imu/data" description="A topic of Imu"/>

  <node pkg="streamrec_ros" exec="bridge" output="screen">
    <param name="endpoint" value="$(var endpoint)" type="str"/>
    <param name="operator" value="$(var operator)" type="str"/>
    <param name="steer" value="$(var steer)"/>
    <param name="table" value="$(var table)" type="str"/>
    <param name="stamped" value="$(var stamped)"/>
    <remap from="cmd_vel" to="$(var cmd_vel)"/>
  </node>

  <node pkg="streamrec_ros" exec="frames" output="screen" if="$(var send_frames)">
    <param name="source" value="$(var source)" type="str"/>
    <param name="operator" value="$(var operator)" type="str"/>
    <param name="joints" value="$(var joints)"/>
    <remap from="poses" to="$(var poses)"/>
    <remap from="imu/data" to="$(var imu)"/>
  </node>
</launch>
