from PIL import Image


def test_the_demo_grasps_a_ball_through_a_failing_sensor(ros, tmp_path):
    demo = ros.command("demo", "--fingers", "3", "--seconds", "16", "--headless", "--out", tmp_path)
    output = demo.communicate(timeout=240)[0]
    assert demo.returncode == 0, output
    rows = {line.split()[0]: line.split() for line in output.splitlines() if line.strip()}
    assert rows["wire"][2:5] == ["holding", "disconnected", "2"]
    assert 0.2 < float(rows["wire"][-1]) < 0.4
    assert rows["released"][1] == "open"
    with Image.open(tmp_path / "grasp.gif") as animation:
        assert animation.n_frames > 100
