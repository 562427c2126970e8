"""The three projects, in which a student builds a small system of their own, and our worked solutions."""

PROJECTS = {"09b_follower_project": "follower", "14c_robot_project": "robot", "19b_chart_project": "charts"}
WEIGHTS = "application/vnd.machines-that-dance.weights.v1"  # the type of the output that holds an entry
MOST_WEIGHTS = 1_500_000
PASS_MARK, TOP_MARK = 2, 4
