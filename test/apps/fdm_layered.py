"""
The waves at the surface of a layered half-space, as a sum of plane waves, with no grid.

Each horizontal wavenumber k and complex frequency w gives a small linear system for the waves that
go up and down in each layer. Fields vary as exp(i k r + i w t), where r is along the wavenumber.
"""

import numpy as np


def waves_in(layer, k, w, is_sh):
    """Columns of displacements over tractions, for waves that decay downwards and then upwards."""
    mu = layer["density"] * layer["vs"] ** 2
    p, s = (np.sqrt(k**2 - (w / layer[speed]) ** 2) for speed in ("vp", "vs"))
    ik, bend = 1j * k, mu * (k**2 + s**2)
    columns = []
    for sign in (-1, 1):
        if is_sh:
            columns.append([np.ones_like(s), sign * mu * s])
        else:
            columns.append([ik, sign * p, 2 * sign * mu * ik * p, bend])
            columns.append([sign * s, -ik, bend, -2 * sign * mu * ik * s])
    return np.transpose(columns, (2, 1, 0)), np.transpose([s] if is_sh else [p, s])


def split_at(layers, depth):
    """The layers with one more interface, and the index of the layer under that."""
    top = 0
    for index, layer in enumerate(layers):
        bottom = top + layer.get("thickness", np.inf)
        if depth < bottom:
            halves = [{**layer, "thickness": part} for part in (depth - top, bottom - depth)]
            return [*layers[:index], *halves, *layers[index + 1 :]], index + 1
        top = bottom
    raise ValueError("the last layer has a thickness")


def surface_response(layers, below_source, k, w, is_sh):
    """The surface's displacements for a unit jump of each displacement and traction."""
    half = 1 if is_sh else 2
    full = 2 * half
    size = full * len(layers)
    system = np.zeros((len(k), size + half, size), complex)
    for index, layer in enumerate(layers):
        waves, decays = waves_in(layer, k, w, is_sh)
        thickness = min(layer.get("thickness", np.inf), 1e12)
        across, same = np.exp(-decays * thickness), np.ones_like(decays)
        rows = columns = slice(full * index, full * (index + 1))
        system[:, rows, columns] = waves * np.hstack([same, across])[:, None]
        if index + 1 < len(layers):
            rows = slice(full * (index + 1), full * (index + 2))
            system[:, rows, columns] = -waves * np.hstack([across, same])[:, None]
    system[:, size:, -half:] = np.eye(half)  # nothing comes up from below

    jumps = np.zeros((size + half, full))
    jumps[full * below_source : full * (below_source + 1)] = np.eye(full)
    scale = 1 / abs(system[:, half:]).max(axis=2, keepdims=True)
    return system[:, :half] @ np.linalg.solve(scale * system[:, half:], scale * jumps[half:])


def around_the_compass(layer, tensor, k, offset):
    """For each k: how each jump's response adds to x, y and z at the receiver, over directions."""
    angles = np.linspace(0, 2 * np.pi, int(k[-1] * np.hypot(*offset)) + 40, endpoint=False)
    along = np.array([np.cos(angles), np.sin(angles), 0 * angles])
    across = np.array([-along[1], along[0], along[2]])
    down = np.array([along[2], along[2], 1 + along[2]])
    mu, modulus = (layer["density"] * layer[speed] ** 2 for speed in ("vs", "vp"))

    def moment(a, b):
        return np.einsum("ia,ij,ja->a", a, tensor, b)

    phases = np.exp(1j * np.outer(k, np.array(offset) @ along[:2])) / len(angles)
    stretch = moment(along, along) - (1 - 2 * mu / modulus) * moment(down, down)
    ik = 1j * k[:, None]
    in_plane = [moment(along, down) / mu, moment(down, down) / modulus, ik * stretch, 0]
    sideways = [moment(across, down) / mu, ik * moment(along, across)]
    return [
        np.array([[(phases * jump) @ direction.T for jump in jumps] for direction in directions])
        for jumps, directions in ((in_plane, (along, down)), (sideways, (across,)))
    ]


def velocities(layers, tensor, depth, rate_spectrum, offsets, times, highest_frequency):
    """
    North, east and up for each (x, y) of `offsets` from the epicentre. `rate_spectrum` is the
    Fourier transform of the moment rate over the moment, as a function of w.
    """
    layers, below_source = split_at(layers, depth)
    times = np.array(times)
    period = 2 * times[-1]
    damping = 8 / period  # what wraps around in time is weakened by exp(-8)
    frequencies = np.arange(0, highest_frequency, 1 / period)

    # A sum over wavenumbers stands for rings of sources, which must be too far to be heard.
    farthest = max(np.hypot(*offset) for offset in offsets)
    dk = 2 * np.pi / (4 * (farthest + max(layer["vp"] for layer in layers) * times[-1]))
    slowest = min(layer["vs"] for layer in layers)
    k = np.arange(dk, 2.4 * np.pi * highest_frequency / slowest + 12 / depth, dk)
    patterns = [around_the_compass(layers[below_source], tensor, k, at) for at in offsets]

    spectra = np.zeros((len(offsets), 3, len(frequencies)), complex)
    for index, w in enumerate(2 * np.pi * frequencies - 1j * damping):
        for is_sh in (False, True):
            response = surface_response(layers, below_source, k, w, is_sh) * k[:, None, None]
            for spectrum, pattern in zip(spectra, patterns, strict=True):
                total = np.einsum("kdj,djkc->c", response, pattern[is_sh])
                spectrum[:, index] += total * dk / (2 * np.pi) * rate_spectrum(w)

    spectra[..., 0] /= 2
    cycles = np.exp(np.outer(2j * np.pi * frequencies + damping, times))
    return 2 / period * (spectra @ cycles).real * np.array([1, 1, -1])[:, None]
