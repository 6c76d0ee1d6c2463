"""Newton's step inside a polyhedron: a concave quadratic programme, by an active set.

The method keeps a basis of k directions. Each is either tied to an active constraint, which it alone leaves,
or free, and then runs along all of them. Free directions are made conjugate, so one move along each solves
the face. No matrix is inverted, which lets the curvature be singular and the unknowns have any units.
"""

from math import inf, nan, sqrt

from symtrunc.kernel.routine import EPSILON, Pack, routine


@routine
def net(total: float, size: float) -> float:
    """Return a sum whose terms have this total size, or 0 if it is all rounding."""
    return 0.0 if abs(total) <= 4 * EPSILON * size else total


@routine
def _dot(u: Pack, v: Pack) -> float:
    """Return an inner product, or 0 if it is all rounding."""
    return net(sum(u[i] * v[i] for i in range(len(u))), sum(abs(u[i] * v[i]) for i in range(len(u))))


@routine
def newton_step(
    x: Pack, slopes: Pack, bends: Pack, rows: Pack, limits: Pack, *, k: int, m: int
) -> tuple[float, ...]:
    """Maximise slopes·d - d·bends·d/2 where rows·(x + d) <= limits; return (reach, *d).

    x + t·d stays inside up to t = reach. The reach is -inf if the polyhedron is empty, and NaN on failure.
    """
    row = list(rows)
    room = [limits[j] - sum(rows[j * k + i] * x[i] for i in range(k)) for j in range(m)]
    size = [abs(limits[j]) + sum(abs(rows[j * k + i] * x[i]) for i in range(k)) for j in range(m)]
    basis = [1.0 if i == c else 0.0 for c in range(k) for i in range(k)]
    bent = [0.0] * (k * k)  # bends times each free direction, over its curvature
    tied = [-1.0] * k
    d = [0.0] * k
    rates = [0.0] * k
    slack = [0.0] * m
    column = 0
    for _ in range(8 * (k + 2) * (m + 1)):
        entering = -1
        for j in range(m - 1, -1, -1):
            used = [row[j * k + i] * d[i] for i in range(k)]
            slack[j] = net(room[j] - sum(used), size[j] + sum(abs(term) for term in used))
            if slack[j] < 0:
                entering = j
        left = [slopes[i] - sum(bends[i * k + e] * d[e] for e in range(k)) for i in range(k)]

        if entering < 0 and column == k:  # the face is solved: leave a constraint that holds d back
            leaving = -1
            for c in range(k):
                z = [basis[c * k + i] for i in range(k)]
                noise = sum(abs(z[i]) * (abs(slopes[i]) + abs(left[i])) for i in range(k))
                pulls = tied[c] >= 0 and net(sum(z[i] * left[i] for i in range(k)), 4 * noise) > 0
                if pulls and (leaving < 0 or tied[c] < tied[leaving]):
                    leaving = c
            if leaving < 0:
                reach = inf
                for j in range(m):
                    rate = _dot([row[j * k + i] for i in range(k)], d)
                    if rate > 0:
                        reach = min(reach, 1 + slack[j] / rate)
                return reach, *d
            tied[leaving], column = -1.0, 0
        elif entering < 0:
            if tied[column] < 0:
                z = [basis[column * k + i] for i in range(k)]
                for c in range(column):
                    if tied[c] < 0:
                        share = sum(z[i] * bent[c * k + i] for i in range(k))
                        z = [net(z[i] - share * basis[c * k + i], abs(z[i])) for i in range(k)]
                push = [sum(bends[i * k + e] * z[e] for e in range(k)) for i in range(k)]
                least = 2 * k * EPSILON * sum(z[i] * z[i] * abs(bends[i * k + i]) for i in range(k))
                curvature = max(sum(z[i] * push[i] for i in range(k)), least)
                for e in range(k):
                    basis[column * k + e] = z[e]
                    bent[column * k + e] = push[e] / curvature if curvature > 0 else 0.0
                pull = _dot(z, left)
                if pull != 0:
                    length = abs(pull) / curvature
                    for j in range(m):
                        rate = _dot([row[j * k + i] for i in range(k)], z) * (1 if pull > 0 else -1)
                        if rate > 0 and slack[j] < length * rate and not any(t == j for t in tied):
                            length, entering = slack[j] / rate, j
                    if length == inf:  # a straight ray: gain 1, and let the line search go on
                        length = 1 / abs(pull)
                    d = [d[i] + (length if pull > 0 else -length) * z[i] for i in range(k)]
            column += 1

        if m > 0 and entering >= 0:  # tie a direction to the entering constraint, and meet that exactly
            pivot, best = -1, 0.0
            for c in range(k):
                z = [basis[c * k + i] for i in range(k)]
                rates[c] = _dot([row[entering * k + i] for i in range(k)], z)
                cost = sqrt(sum(z[i] * z[i] * abs(bends[i * k + i]) for i in range(k))) + 1e-150
                if tied[c] < 0 and abs(rates[c]) / cost > best:
                    pivot, best = c, abs(rates[c]) / cost
            for c in range(k):
                if best == 0 and rates[c] < 0 and (pivot < 0 or tied[c] < tied[pivot]):
                    pivot = c
            excess = -min(slack[entering], 0.0)
            if pivot < 0:
                if net(excess, 1024 * size[entering]) > 0:
                    return -inf, *d
                room[entering] += excess
                continue
            z = [-basis[pivot * k + i] / rates[pivot] for i in range(k)]
            for c in range(k):
                for e in range(k):
                    old = basis[c * k + e]
                    basis[c * k + e] = z[e] if c == pivot else net(old + rates[c] * z[e], abs(old))
            d = [d[i] + excess * z[i] for i in range(k)]
            tied[pivot], column = entering, 0
    return nan, *d
