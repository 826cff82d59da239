"""Carry a few patches on Python software that someone else ships, and know when to drop them."""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import PatchkitError, Refusal

if TYPE_CHECKING:
    from .checks.running import Check as Check
    from .patch.changeset import ChangeSet as ChangeSet
    from .patch.model import Package as Package
    from .patch.model import Series as Series
    from .patch.problems import ApplyError as ApplyError
    from .patch.series import load_series as load_series
    from .project.judging import PatchVerdict as PatchVerdict
    from .project.model import Image as Image
    from .project.model import Project as Project
    from .project.model import Settings as Settings
    from .project.settings import load_settings as load_settings
    from .trees import Tree as Tree
    from .trees import open_tree as open_tree
    from .verdict.model import Evidence as Evidence
    from .workflows.add import add_patch as add_patch
    from .workflows.build import Build as Build
    from .workflows.build import PlatformBuild as PlatformBuild
    from .workflows.build import build_image as build_image
    from .workflows.build import build_project as build_project
    from .workflows.drop import drop_patch as drop_patch
    from .workflows.each import Each as Each
    from .workflows.edited import Edited as Edited
    from .workflows.host_apply import apply_to_host as apply_to_host
    from .workflows.host_state import HostChange as HostChange
    from .workflows.host_state import HostStatus as HostStatus
    from .workflows.host_state import host_status as host_status
    from .workflows.host_state import rollback_host as rollback_host
    from .workflows.init import AddedImage as AddedImage
    from .workflows.init import Initialized as Initialized
    from .workflows.init import init_project as init_project
    from .workflows.judge import BumpCheck as BumpCheck
    from .workflows.judge import ImageReport as ImageReport
    from .workflows.judge import PackageRelease as PackageRelease
    from .workflows.judge import bump_check as bump_check
    from .workflows.kyverno import Admission as Admission
    from .workflows.kyverno import allow_in_kyverno as allow_in_kyverno
    from .workflows.overlay import Overlay as Overlay
    from .workflows.overlay import write_overlay as write_overlay
    from .workflows.overlay import write_overlays as write_overlays
    from .workflows.override import Pinned as Pinned
    from .workflows.override import pin_overrides as pin_overrides
    from .workflows.override import set_override as set_override
    from .workflows.planning import plan as plan
    from .workflows.refresh import refresh_series as refresh_series
    from .workflows.release_table import PatchTimeline as PatchTimeline
    from .workflows.release_table import ReleaseTable as ReleaseTable
    from .workflows.release_table import ReleaseVerdicts as ReleaseVerdicts
    from .workflows.release_table import releases as releases
    from .workflows.smoke_test import Smoke as Smoke
    from .workflows.smoke_test import smoke as smoke
    from .workflows.smoke_test import smoke_project as smoke_project
    from .workflows.upgrade import upgrade as upgrade
    from .workflows.verify import PodReport as PodReport
    from .workflows.verify import Rollout as Rollout
    from .workflows.verify import WorkloadReport as WorkloadReport
    from .workflows.verify import verify_rollout as verify_rollout

# Imported on first use, so that a command pays only for what it runs.
_HOMES = {
    "ApplyError": "patch.problems",
    "ChangeSet": "patch.changeset",
    "Package": "patch.model",
    "Series": "patch.model",
    "Image": "project.model",
    "Project": "project.model",
    "Settings": "project.model",
    "Tree": "trees",
    "build_project": "workflows.build",
    "write_overlays": "workflows.overlay",
    "smoke_project": "workflows.smoke_test",
    "add_patch": "workflows.add",
    "allow_in_kyverno": "workflows.kyverno",
    "apply_to_host": "workflows.host_apply",
    "build_image": "workflows.build",
    "bump_check": "workflows.judge",
    "drop_patch": "workflows.drop",
    "host_status": "workflows.host_state",
    "init_project": "workflows.init",
    "load_series": "patch.series",
    "load_settings": "project.settings",
    "open_tree": "trees",
    "plan": "workflows.planning",
    "refresh_series": "workflows.refresh",
    "releases": "workflows.release_table",
    "rollback_host": "workflows.host_state",
    "pin_overrides": "workflows.override",
    "set_override": "workflows.override",
    "smoke": "workflows.smoke_test",
    "upgrade": "workflows.upgrade",
    "verify_rollout": "workflows.verify",
    "write_overlay": "workflows.overlay",
    "AddedImage": "workflows.init",
    "Admission": "workflows.kyverno",
    "Build": "workflows.build",
    "BumpCheck": "workflows.judge",
    "Check": "checks.running",
    "Each": "workflows.each",
    "Edited": "workflows.edited",
    "Evidence": "verdict.model",
    "HostChange": "workflows.host_state",
    "HostStatus": "workflows.host_state",
    "ImageReport": "workflows.judge",
    "Initialized": "workflows.init",
    "Overlay": "workflows.overlay",
    "PackageRelease": "workflows.judge",
    "PatchTimeline": "workflows.release_table",
    "PatchVerdict": "project.judging",
    "Pinned": "workflows.override",
    "PlatformBuild": "workflows.build",
    "PodReport": "workflows.verify",
    "ReleaseTable": "workflows.release_table",
    "ReleaseVerdicts": "workflows.release_table",
    "Rollout": "workflows.verify",
    "Smoke": "workflows.smoke_test",
    "WorkloadReport": "workflows.verify",
}
__all__ = ["PatchkitError", "Refusal"]

if not TYPE_CHECKING:
    __all__ += _HOMES

    def __dir__() -> list[str]:
        return sorted(__all__)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
