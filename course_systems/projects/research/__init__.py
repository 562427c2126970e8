"""One small research idea, from a question to intervals: should a pose prior start from the Gaussian answer?

Taught in chapter 21.
"""
