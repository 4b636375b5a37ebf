# {{ stamp }}
if(CONFIG_FVQ_VERIFIER)
    zephyr_include_directories(${ZEPHYR_CURRENT_MODULE_DIR})
    zephyr_library()
    zephyr_library_sources(../fvq.c ../fvq_selftest.c)
endif()
