# {{ stamp }}
cmake_minimum_required(VERSION 3.16)

# ESP-IDF reads this file as a component.
if(ESP_PLATFORM AND COMPONENT_DIR STREQUAL CMAKE_CURRENT_LIST_DIR)
    idf_component_register(SRCS fvq.c INCLUDE_DIRS .)
    return()
endif()

project(fvq C)
add_library(fvq STATIC fvq.c)
target_include_directories(fvq PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_features(fvq PUBLIC c_std_99)
