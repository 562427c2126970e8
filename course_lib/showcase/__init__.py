"""What joins the three systems: the demo and the capstone."""
