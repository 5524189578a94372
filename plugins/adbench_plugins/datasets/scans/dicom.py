"""Reading one DICOM series, classic or enhanced, as a scan."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.misc import is_dicom
from pydicom.pixels import pixel_array
from pydicom.uid import ImplicitVRLittleEndian
from pydicom.valuerep import DT, TM

from adbench_plugins.datasets.scans import tracers
from adbench_plugins.datasets.scans.faults import NOT_FDG, UNCORRECTED, UNREADABLE, BadScan
from adbench_plugins.datasets.scans.scan import LPS_TO_RAS, Scan, check_grid
from adbench_plugins.datasets.scans.timing import Timing

DAY = 24 * 3600
FDG_CODES = ("C-B1031", "35321007")  # in SNOMED RT and SNOMED CT

pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE  # warnings quote values


@dataclass(frozen=True, eq=False)
class Plane:
    """One slice at one time: a classic file, or one frame of an enhanced file."""

    file: pydicom.Dataset
    index: int

    @cached_property
    def _sources(self) -> list[pydicom.Dataset]:
        own = self.file.get("PerFrameFunctionalGroupsSequence")
        shared = self.file.get("SharedFunctionalGroupsSequence", ())
        groups = [own[self.index], *shared] if own else shared
        macros = [tag.value[0] for group in groups for tag in group if tag.VR == "SQ" and tag.value]
        return [*macros, self.file, *self.file.get("DetectorInformationSequence", ())]

    def get(self, *names: str, default: Any = None) -> Any:
        """The first of these attributes that the frame has, or else the file."""
        values = (source.get(name) for name in names for source in self._sources)
        return next((value for value in values if value not in (None, "")), default)

    @cached_property
    def axes(self) -> np.ndarray:
        """Unit vectors, in LPS, along a row, along a column and across the plane."""
        along, down = np.array(self.get("ImageOrientationPatient"), float).reshape(2, 3)
        return np.array([along, down, np.cross(along, down)])

    @cached_property
    def origin(self) -> np.ndarray:
        origin = np.array(self.get("ImagePositionPatient"), float)
        if self.index and "PerFrameFunctionalGroupsSequence" not in self.file:
            step = float(self.get("SpacingBetweenSlices", "SliceThickness"))
            return origin + self.index * step * self.axes[2]
        return origin

    def values(self) -> np.ndarray:
        slope = float(self.get("RescaleSlope", "RealWorldValueSlope", default=1))
        intercept = float(self.get("RescaleIntercept", "RealWorldValueIntercept", default=0))
        return pixel_array(self.file, index=self.index).T.astype(np.float32) * slope + intercept

    def order(self) -> tuple[float, ...]:
        names = "TemporalPositionIndex", "FrameReferenceTime", "ImageIndex"
        numbers = (float(self.get(name, default=0)) for name in names)
        return *numbers, self.clock() or 0, float(self.get("InstanceNumber", default=0))

    def clock(self) -> float | None:
        """When it started, in seconds since midnight. Dates are often falsified for privacy."""
        return _clock(self.get("FrameAcquisitionDateTime"), self.get("AcquisitionTime"))


def read_dicom(files: list[Path]) -> Scan:
    """Stack planes by position, each with its own slope. Repeated positions are time frames."""
    images = list(_images(files))
    if not images:
        raise BadScan("folder holds no DICOM slices" if len(files) != 1 else UNREADABLE)
    if len({image.get("SeriesInstanceUID") for image in images}) > 1:
        raise BadScan("folder holds several DICOM series")
    _check_kind(images[0])
    planes = [Plane(i, n) for i in images for n in range(int(i.get("NumberOfFrames") or 1))]
    along, down, across = planes[0].axes
    by_height = defaultdict(list)
    for plane in planes:
        by_height[round(float(plane.origin @ across), 2)].append(plane)
    heights = sorted(by_height)
    stacks = [by_height[height] for height in heights]

    affine = np.eye(4)
    row_step, column_step = map(float, planes[0].get("PixelSpacing"))
    step = (stacks[-1][0].origin - stacks[0][0].origin) / max(len(stacks) - 1, 1)
    affine[:3] = np.transpose([along * column_step, down * row_step, step, stacks[0][0].origin])
    check_grid((images[0].Columns, images[0].Rows, len(stacks)), affine)
    gaps = np.diff(heights)
    if gaps.max() > 1.2 * gaps.min() or len(set(map(len, stacks))) > 1:
        raise BadScan("DICOM slices are missing or unevenly spaced")

    in_time = [sorted(stack, key=Plane.order) if len(stack) > 1 else stack for stack in stacks]
    frames = list(zip(*in_time, strict=True))
    top = -1 if step[2] >= 0 else 0  # a body is scanned in parts, and the head's time counts
    return Scan(
        lambda number: np.stack([plane.values().T for plane in frames[number]]).T,
        len(frames),
        LPS_TO_RAS @ affine,
        _timing([frame[top] for frame in frames]),
    )


def _images(files: list[Path]) -> Iterator[pydicom.Dataset]:
    """The files that are DICOM images, and not notes or indexes left beside them."""
    for file in files:
        named = file.suffix.lower() in (".dcm", ".ima")
        if named or is_dicom(file):
            image = pydicom.dcmread(file, force=True)  # old files lack the preamble
            if "PixelData" in image:
                image.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
                yield image
            elif named:
                raise BadScan(UNREADABLE)


def _check_kind(image: pydicom.Dataset) -> None:
    if image.get("Modality") not in ("PT", "NM", "OT", "", None):
        raise BadScan("DICOM modality is not PET")
    description = str(image.get("SeriesDescription", ""))
    verdicts = [
        tracers.is_fdg(description),
        tracers.names_fdg(str(image.get("Radiopharmaceutical") or "")),
    ]
    for drug in image.get("RadiopharmaceuticalInformationSequence") or ():
        verdicts.append(tracers.names_fdg(str(drug.get("Radiopharmaceutical") or "")))
        verdicts += map(_codes_fdg, drug.get("RadiopharmaceuticalCodeSequence") or ())
        for nuclide in drug.get("RadionuclideCodeSequence") or ():  # passes if it is fluorine 18
            verdicts.append(tracers.names_fdg(str(nuclide.get("CodeMeaning") or "")))
    if False in verdicts:
        raise BadScan(NOT_FDG)
    corrections = image.get("CorrectedImage")
    if (
        (corrections and "ATTN" not in corrections)
        or image.get("AttenuationCorrected") == "NO"
        or tracers.says_uncorrected(description)
    ):
        raise BadScan(UNCORRECTED)


def _codes_fdg(code: pydicom.Dataset) -> bool | None:
    value, meaning = code.get("CodeValue"), code.get("CodeMeaning")
    return value in FDG_CODES or tracers.names_fdg(str(meaning or value or ""))


def _timing(frames: list[Plane]) -> Timing | None:
    """From one plane of each frame. The clock starts with the first frame."""

    def seconds(*names: str) -> np.ndarray:
        return np.array([frame.get(*names, default=np.nan) for frame in frames], float) / 1000

    durations = seconds("FrameAcquisitionDuration", "ActualFrameDuration")
    starts, on_clock = np.array([frame.clock() for frame in frames], float), True
    if np.isnan(starts).any() or len(set(starts)) < len(starts):
        # Offsets from the series' start: to each frame's middle, or on some scanners its start.
        offsets = seconds("FrameReferenceTime")
        offsets -= durations / 2 if offsets[0] > durations[0] / 3 else 0
        series = _clock(None, frames[0].get("SeriesTime", "AcquisitionTime"))
        starts, on_clock = offsets + (series or 0), series is not None
    if not (np.isfinite(starts).all() and (durations > 0).all()):
        return None
    drug = (frames[0].get("RadiopharmaceuticalInformationSequence") or [pydicom.Dataset()])[0]
    injected = _clock(drug.get("RadiopharmaceuticalStartDateTime"), None)  # perhaps a date alone
    injected = injected or _clock(None, drug.get("RadiopharmaceuticalStartTime"))

    def since_first(clock: np.ndarray | float) -> Any:
        return (clock - starts[0] + DAY / 2) % DAY - DAY / 2  # across midnight too

    injection = float(since_first(injected)) if injected and on_clock else None
    return Timing(tuple(since_first(starts).tolist()), tuple(durations.tolist()), injection)


def _clock(date_time: str | None, time: str | None) -> float | None:
    """Seconds since midnight, or None if neither value holds a time."""
    try:
        moment = DT(date_time) if date_time else TM(time or "")
    except ValueError:
        return None
    return 3600 * moment.hour + 60 * moment.minute + moment.second if moment else None
