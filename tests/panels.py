"""Reading values and labels back from a figure."""


def get_pixel(ax, x, y):
    """Return the value of the image of `ax` at the data coordinates `x` and `y`."""
    image = ax.images[0]
    values = image.get_array()
    left, right, bottom, top = image.get_extent()
    first_y, last_y = (bottom, top) if image.origin == "lower" else (top, bottom)
    row = int((y - first_y) / (last_y - first_y) * values.shape[0])
    column = int((x - left) / (right - left) * values.shape[1])
    return values[row, column]


def get_texts(ax):
    return [text.get_text() for text in ax.texts]


def get_axes_by_label(figure):
    """Return the axes of tracks and colour bars, by their y labels."""
    return {ax.get_ylabel().replace("\n", " "): ax for ax in figure.axes}


def get_outlines(ax):
    """Return the start and end of each outlined domain, sorted."""
    return sorted(
        (line[0, 0], line[2, 0]) for lines in ax.collections for line in lines.get_segments() if len(line) == 3
    )
