"""From our simulator to another body, which stands in for the paper's real robot.

What crosses over is the policy's ONNX file, as it would to hardware.
"""

from course_systems.pfm_hr.env.randomisation import Randomisation
from course_systems.pfm_hr.policy.onnx import OnnxPolicy
from course_systems.pfm_hr.transfer.deployment import Late, tried_in
from course_systems.pfm_hr.transfer.unseen_body import UnseenBody, other_body

__all__ = ["Late", "OnnxPolicy", "Randomisation", "UnseenBody", "other_body", "tried_in"]
