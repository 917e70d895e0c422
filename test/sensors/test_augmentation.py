import numpy as np

from stageguard_ros.sensors.augmentation import augment


def test_an_augmented_image_changes_its_light_but_keeps_its_objects_and_their_colours():
    image = np.full((96, 128, 3), 110, np.uint8)
    image[36:60, 36:60], image[36:60, 68:92] = (200, 30, 30), (200, 190, 30)
    rng, greys = np.random.default_rng(0), []
    for _ in range(200):
        augmented = augment(image, 64, rng)
        assert (augmented.shape, augmented.dtype) == ((64, 64, 3), np.uint8)
        red, green, blue = augmented.astype(int).transpose(2, 0, 1)
        is_red, is_yellow = red > 1.6 * green, (green > 1.6 * blue) & (red < 1.4 * green)
        assert min(is_red.sum(), is_yellow.sum()) > 100
        assert np.nonzero(is_red)[1].mean() < np.nonzero(is_yellow)[1].mean()
        greys.append(augmented[0, 0].astype(float))
    brightness, warmth = np.mean(greys, axis=1), np.array(greys)[:, 0] / np.array(greys)[:, 2]
    assert brightness.min() < 90 < 130 < brightness.max()
    assert warmth.min() < 0.9 < 1.1 < warmth.max()
