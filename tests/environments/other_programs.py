"""Our files in other makers' programs. It needs Blender on the PATH, and `npm install gltf-validator`.

NODE_PATH=node_modules pytest tests/environments/other_programs.py
"""

import json
import subprocess

import numpy as np
import torch

from course_lib.motion.bvh import joint_positions
from course_lib.motion.bvh_file import write_bvh
from course_lib.motion.couples import studio_couple
from course_lib.motion.exporting import to_bvh
from course_lib.motion.skeleton import JOINT_NAMES
from course_lib.viz.gltf import glb_bytes
from course_lib.viz.scene import staged
from course_systems.pfm_hr import studio
from course_systems.pfm_hr.plots import robot_stage
from course_systems.pfm_hr.policy import dance_through
from course_systems.pfm_hr.robot import Box

COUPLE = studio_couple(0, 3)
VALIDATE = """
const bytes = new Uint8Array(require("fs").readFileSync(process.argv[1]));
require("gltf-validator").validateBytes(bytes).then(report => console.log(JSON.stringify(report.issues)));
"""
IN_BLENDER = """
import builtins, json, bpy, numpy
numpy.bool = bool  # Blender 3.4's importers are older than Debian's NumPy and Python
plain_open = open
builtins.open = lambda path, mode="r", *rest, **more: plain_open(path, mode.replace("U", ""), *rest, **more)
bpy.context.scene.render.fps = 30
bpy.ops.{}
rig = next(one for one in bpy.data.objects if one.type == "ARMATURE")
poses = []
for frame in range(0, 90, 10):
    bpy.context.scene.frame_set(frame)
    poses.append({{bone.name: list(rig.matrix_world @ bone.head) for bone in rig.pose.bones}})
print("POSES", json.dumps(poses))
"""


def in_blender(importer):
    """The 22 joints (9, 22, 3) in every tenth frame, in Blender's axes."""
    command = ["blender", "--background", "--factory-startup", "--python-expr", IN_BLENDER.format(importer)]
    done = subprocess.run(command, capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"})
    assert "POSES" in done.stdout, done.stderr
    poses = json.loads(done.stdout.partition("POSES")[2].splitlines()[0])
    return torch.tensor([[pose[name] for name in JOINT_NAMES] for pose in poses])


def test_khronos_finds_no_fault_in_a_gltf(tmp_path):
    episode = dance_through(None, studio.dance(0))
    episode.boxes = (Box((2, 0, 0.1), (0.4, 2, 0.6)),)
    cast = {"leader": COUPLE.leader, "follower": COUPLE.follower, **robot_stage(episode)}
    (tmp_path / "all.glb").write_bytes(glb_bytes(staged({"": cast})))
    issues = json.loads(subprocess.check_output(["node", "-e", VALIDATE, tmp_path / "all.glb"]))
    assert (issues["numErrors"], issues["numWarnings"]) == (0, 0), issues["messages"][:5]


def test_blender_puts_a_bvhs_joints_where_we_did(tmp_path):
    write_bvh(tmp_path / "her.bvh", clip := to_bvh(COUPLE.follower))
    names = [joint.name for joint in clip.joints]
    frames = [0, *range(9, 80, 10)]  # Blender puts a BVH's first frame at its frame 1, whatever it is asked
    x, y, z = joint_positions(clip)[frames][:, [names.index(name) for name in JOINT_NAMES]].unbind(-1)
    found = in_blender(f"import_anim.bvh(filepath={str(tmp_path / 'her.bvh')!r})")
    np.testing.assert_allclose(found, torch.stack([x, -z, y], dim=-1), atol=0.01)  # centimetres


def test_blender_puts_a_gltfs_joints_where_we_did(tmp_path):
    (tmp_path / "her.glb").write_bytes(glb_bytes(staged({"": {"follower": COUPLE.follower}})))
    x, y, z = COUPLE.follower[::10].unbind(-1)
    found = in_blender(f"import_scene.gltf(filepath={str(tmp_path / 'her.glb')!r})")
    np.testing.assert_allclose(found, torch.stack([y, -x, z], dim=-1), atol=1e-3)  # metres
