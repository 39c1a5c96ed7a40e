"""The README's chart of the headline targets."""

from matplotlib.figure import Figure


def draw(results, path):
    # Where one job stands beside two peers, the faster counts.
    chosen = [each for each in results if each.rows >= 1e5 and each.target >= 1]
    fastest = {(each.name, str(each.rows)): each for each in sorted(chosen, key=lambda each: -each.peer_seconds)}
    ratios = {
        f"{name.replace('`', '')} ({size[0]}e{len(size) - 1} rows)": (each.ratio, each.peer)
        for (name, size), each in fastest.items()
    }
    names = sorted(ratios, key=ratios.get)

    figure = Figure(figsize=(8.5, 0.28 * len(names) + 0.9), layout="constrained")
    axes = figure.subplots()
    axes.barh(names, [ratios[name][0] for name in names], color="#0072b2", height=0.65, log=True)
    for line, (ratio, peer) in enumerate(map(ratios.get, names)):
        label = f"{ratio:.{(ratio < 10) + (ratio < 2)}f}x {peer}"
        axes.text(1.1 * max(ratio, 1), line, label, size=8, va="center")  # clear of the line at 1x
    axes.axvline(1, color="#555555", linewidth=0.8)
    axes.set(xlim=(0.7, 30 * max(ratios.values())[0]), ylim=(-0.6, len(names) - 0.4))
    axes.set_xticks([1, 10, 100], ["1x", "10x", "100x"])
    axes.set_xlabel("Times as fast as the peer named, on 2 cores with input checks on", size=9)
    axes.tick_params(labelsize=8.5, left=False)
    axes.minorticks_off()
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path, dpi=130)
