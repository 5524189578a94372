"""Synthetic FDG scans: the template with a chosen uptake ratio, seen as a scanner would see it."""

from functools import cache

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from adbench_plugins.datasets.scans import meta_roi
from adbench_plugins.datasets.scans.grid import AFFINE, GRID
from adbench_plugins.datasets.scans.space import SIGMA, distance, template, to_itk

HEALTHY = 1.30
FIELD_OF_VIEW = np.array([192, 224, 184])  # millimetres


def brain(suvr: float, rng: np.random.Generator) -> np.ndarray:
    """One person on the output grid, whose regions take up `suvr` times what their pons does."""
    (healthy, deficit, scalp), regions = _parts(), template().meta_roi
    field = to_itk(rng.normal(0, 0.06, (10, 10, 10)))
    uptake = healthy * (1 + _stretched(field))
    wanted = suvr * uptake[template().pons].mean()
    depth = (uptake[regions].mean() - wanted) / (uptake * deficit)[regions].mean()
    return uptake * (1 - depth * deficit) + scalp


def scan(
    uptake: np.ndarray, size: np.ndarray, voxel: float, rng: np.random.Generator
) -> nib.Nifti1Image:
    """A head of this relative size along each axis, with its own pose, gain and noise."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_rotvec(rng.normal(0, 4, 3), degrees=True).as_matrix() * size
    pose[:3, 3] = rng.uniform(-5, 5, 3) - pose[:3, :3] @ (0, -17, 5)
    affine = nib.affines.from_matvec(voxel * np.eye(3), (voxel - FIELD_OF_VIEW) / 2)
    field = to_itk(np.zeros((FIELD_OF_VIEW // voxel).astype(int).tolist()), affine)
    values = sitk.GetArrayFromImage(sitk.Resample(to_itk(uptake, pose @ AFFINE), field)).T
    white = rng.standard_normal(values.shape, np.float32)
    noise = ndimage.gaussian_filter(white, 8 * SIGMA / voxel)
    counts = values * (1 + 0.03 * noise / noise.std()) * rng.uniform(5_000, 15_000)
    image = nib.Nifti1Image(counts.astype(np.int16), affine)
    image.header["descrip"] = b"Synthetic FDG-PET phantom"
    return image


@cache
def _parts() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A healthy brain, the shape of the deficit, and the scalp."""
    mni = template()
    # The template's pons is too bright for a healthy ratio, so it is dimmed until it gives one.
    dimming = 1 - mni.uptake[mni.meta_roi].mean() / mni.uptake[mni.pons].mean() / HEALTHY
    to_pons = ndimage.distance_transform_edt(~mni.pons, sampling=2)
    healthy = mni.uptake * (1 - dimming * _plateau(to_pons, 0))
    outside = ndimage.distance_transform_edt(~mni.brain, sampling=2)
    scalp = 0.12 * np.exp(-(((outside - 12) / 4) ** 2), dtype=np.float32) * ~mni.brain
    return healthy, _plateau(distance(*meta_roi.CENTRES), meta_roi.RADIUS), scalp


def _plateau(millimetres: np.ndarray, radius: float) -> np.ndarray:
    """One within the radius, falling smoothly to zero over the next 16 mm."""
    return np.cos(np.clip((millimetres - radius) / 16, 0, 1) * np.pi / 2) ** 2


def _stretched(field: sitk.Image) -> np.ndarray:
    """A few values, interpolated over the whole grid."""
    factors = [size // few + 1 for size, few in zip(GRID, field.GetSize(), strict=True)]
    return sitk.GetArrayFromImage(sitk.Expand(field, factors)).T[tuple(map(slice, GRID))]
