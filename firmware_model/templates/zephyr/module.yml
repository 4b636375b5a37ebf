# {{ stamp }}
name: fvq
build:
  cmake: zephyr
  kconfig: zephyr/Kconfig
