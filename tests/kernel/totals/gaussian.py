def gaussian(a, b, lower, upper):
    """log ∫ exp(ax + bx²) dx by erfc and erfi, at the precision of a."""
    mp = a.context
    if b == 0:
        return mp.log((mp.exp(a * upper) - mp.exp(a * lower)) / a if a else upper - lower)
    root, vertex = mp.sqrt(abs(b)), -a / (2 * b)
    p, q = root * (lower - vertex), root * (upper - vertex)
    if b > 0:
        area = mp.erfi(q) - mp.erfi(p)
    else:
        area = mp.erfc(p) - mp.erfc(q) if p > 0 else mp.erfc(-q) - mp.erfc(-p)
    return mp.log(area * mp.sqrt(mp.pi) / (2 * root)) + a * vertex / 2
