import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from siamhsft_ros.camera.lens import Lens

K = np.array([[800.0, 0, 650], [0, 810, 350], [0, 0, 1]])
RAY = np.array([0.6, -0.3, 1]) / math.hypot(0.6, 0.3, 1)
LENSES = {
    "plumb_bob": [-0.3, 0.1, 0.001, -0.002, -0.01],
    "rational_polynomial": [0.5, 0.1, 0.001, 0.002, 0.01, 0.8, 0.2, 0.03],
    "equidistant": [0.05, -0.02, 0.01, -0.002],
}


def camera_info(model="plumb_bob", binning=0, roi=(0, 0, 0, 0)):
    region = SimpleNamespace(x_offset=roi[0], y_offset=roi[1], width=roi[2], height=roi[3], do_rectify=False)
    return SimpleNamespace(
        width=1280,
        height=720,
        binning_x=binning,
        binning_y=binning,
        roi=region,
        k=K.ravel(),
        r=np.eye(3).ravel(),
        p=[700.0, 0, 640, 0, 0, 700, 360, 0, 0, 0, 1, 0],
        d=LENSES.get(model, [0.1]),
        distortion_model=model,
    )


@pytest.mark.parametrize("model", LENSES)
@pytest.mark.parametrize(("binning", "roi"), [(0, (0, 0, 1280, 720)), (2, (400, 60, 800, 600))])
def test_a_projected_ray_comes_back(model, binning, roi):
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixel = project(RAY.reshape(1, 1, 3), np.zeros(3), np.zeros(3), K, np.array(LENSES[model]))[0].ravel()
    point, size = (pixel + 0.5 - roi[:2]) / max(binning, 1), np.array(roi[2:]) // max(binning, 1)
    lens = Lens.from_calibration(tuple(size), camera_info(model, binning, roi), False)
    assert lens.rays(point)[0] == pytest.approx(RAY, abs=1e-5)
    assert lens.pixel(RAY) == pytest.approx(point)
    assert np.isnan(lens.pixel(-RAY)).all()


def test_a_rectified_image_uses_the_projection_and_no_distortion():
    point = 640.5 + 0.6 * 700, 360.5 - 0.3 * 700
    assert Lens.from_calibration((1280, 720), camera_info(), True).rays(point)[0] == pytest.approx(RAY)


def test_an_image_cropped_and_then_rectified_is_shifted_by_the_raw_offset():
    info = camera_info(binning=2, roi=(400, 60, 800, 600))
    info.roi.do_rectify = True
    point = (640.5 + 0.6 * 700 - 400) / 2, (360.5 - 0.3 * 700 - 60) / 2
    assert Lens.from_calibration((400, 300), info, True).rays(point)[0] == pytest.approx(RAY)


def test_a_ray_where_the_distortion_folds_back_has_no_pixel():
    lens = Lens.from_calibration((1280, 720), camera_info(), False)
    assert np.isnan(lens.pixel(np.array([0.94, 0, 0.34]))).all()


def test_the_image_edge_is_half_the_field_of_view():
    lens = Lens.from_fov((1280, 720), 1.2)
    assert lens.rays((1280, 360))[0] == pytest.approx([math.sin(0.6), 0, math.cos(0.6)])
    assert lens.fov[0] == pytest.approx(1.2)


@pytest.mark.parametrize(
    ("model", "size", "reason"), [("plumb_bob", (640, 360), "1280 x 720"), ("odd", (1280, 720), "odd")]
)
def test_a_calibration_that_does_not_fit_gives_no_ray(model, size, reason):
    with pytest.raises(ValueError, match=reason):
        Lens.from_calibration(size, camera_info(model), False)
