"""The sizes at which the pages are tried."""

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
LAPTOP = {"viewport": {"width": 1366, "height": 650}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True}
SCREENS = [(320, 568), (568, 320), (360, 640), (740, 360), (375, 667), (768, 1024), (1366, 650), (1280, 800)]

FAULTS_OF_LAYOUT = """selector => {
  const boxes = [...document.querySelectorAll(selector)].filter((node) => node.offsetParent)
    .map((node) => [node.id || node.className, node.getBoundingClientRect()]);
  const outside = (box) => box.left < -1 || box.top < -1 || box.right > innerWidth + 1 || box.bottom > innerHeight + 1;
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  return boxes.flatMap(([name, box], place) => [
    ...(outside(box) ? [`${name} is cut off`] : []),
    ...boxes.slice(0, place).filter(([, other]) => overlap(box, other)).map(([other]) => `${name} overlaps ${other}`),
  ]);
}"""
