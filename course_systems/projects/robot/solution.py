"""Our solution, trained from the milestones. It is never shoved in training, which leaves room to beat it."""

import torch
from torch import nn

from course_systems.pfm_hr.clips.reference import Reference
from course_systems.pfm_hr.env.environment import TrackingEnvironment
from course_systems.pfm_hr.pgs.score import control_poses
from course_systems.pfm_hr.rewards.modulation import Ramp
from course_systems.projects.robot.agent import controller, robot_agent
from course_systems.projects.robot.data import dances
from course_systems.projects.robot.ppo import train_agent
from course_systems.projects.robot.prior import pgs_guide, small_prior, train_small_prior
from course_systems.projects.robot.task import lasts, trial
from course_systems.projects.task import PUBLIC


def solve(iterations: int = 450) -> nn.Module:
    torch.manual_seed(0)
    motions = [control_poses(clip) for clip in dances("train")]
    mean, spread = torch.cat(motions).mean(dim=0), torch.cat(motions).std(dim=0) + 0.02
    train_small_prior(prior := small_prior(), (torch.cat(motions) - mean) / spread, 1500)
    agent, environment = robot_agent(), TrackingEnvironment(Reference(dances("train")), 128)
    guide = pgs_guide(prior, motions, mean, spread, Ramp())
    validation = trial("validation", PUBLIC)
    train_agent(agent, environment, guide, lambda: lasts(controller(agent), validation), iterations)
    return agent
