"""A body that training never sees: mjlab's model of the G1. It stands in for the paper's real robot."""

import xml.etree.ElementTree as ElementTree

import mujoco

from course_lib.data.tiers import recorded
from course_lib.errors import CourseError
from course_systems.pfm_hr import g1, robot
from course_systems.pfm_hr.env.simulator import Simulator
from course_systems.pfm_hr.robot import Box

UNSEEN_HZ = 240


class UnseenBody(Simulator):
    """mjlab's G1 with our motors: its own inertias and shapes, parts that hit each other, and Newton's solver."""

    def __init__(self, physics_hz: int = UNSEEN_HZ, threads: int = 1, boxes: tuple[Box, ...] = ()) -> None:
        super().__init__(physics_hz, threads, boxes)

    def build(self) -> mujoco.MjModel:
        folder = recorded("g1_body")
        if folder is None:
            raise CourseError(
                "mjlab's model of the G1 is not on this computer. Run `course data fetch g1_body`."
            )
        root = ElementTree.parse(folder / "g1_meshes/g1.xml").getroot()
        for parent in list(root.iter()):  # the meshes are only for show, and are not fetched
            parent[:] = [part for part in parent if part.tag != "mesh" and "mesh" not in part.attrib]
        for joint, link in zip(root.iterfind("worldbody//joint"), g1.LINKS, strict=True):
            joint.attrib |= {
                "name": joint.attrib["name"].removesuffix("_joint"),
                "armature": str(link.motor.armature),
            }
        additions = f"""<mujoco>
          <option timestep="{1 / self.physics_hz!r}" integrator="implicitfast" solver="Newton"/>
          <worldbody><geom type="plane" size="0 0 1"/>{robot.obstacles(self.boxes)}</worldbody>
          <actuator>{robot.motors()}</actuator>
        </mujoco>"""
        root.extend(ElementTree.fromstring(additions))
        return mujoco.MjModel.from_xml_string(ElementTree.tostring(root, encoding="unicode"))


def other_body() -> Simulator:
    """The unseen body; or, if it cannot be had, our own robot with the unseen body's finer physics."""
    return (
        UnseenBody()
        if recorded("g1_body", "Using our own robot in place of mjlab's")
        else Simulator(UNSEEN_HZ)
    )
