"""What lets the task be written once: for NumPy arrays beside MuJoCo, and for tensors beside MuJoCo Warp."""
