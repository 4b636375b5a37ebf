# {{ stamp }}
cmake_minimum_required(VERSION 3.16)
set(sources fvq.c fvq_selftest.c)

# ESP-IDF reads this file as a component. A component that calls add_subdirectory gets the plain target below.
if(ESP_PLATFORM AND COMPONENT_DIR STREQUAL CMAKE_CURRENT_LIST_DIR)
    idf_component_register(SRCS ${sources} INCLUDE_DIRS .)
    return()
endif()

project(fvq C)
add_library(fvq STATIC ${sources})
target_include_directories(fvq PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_features(fvq PUBLIC c_std_99)

# The programs need a hosted C library, so a project that adds this folder gets the library alone.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    foreach(program fvq_example fvq_check)
        add_executable(${program} extras/host/${program}.c)
        target_link_libraries(${program} fvq)
        if(CMAKE_HOST_UNIX) # it holds the exported voices, so only you may read it
            set_target_properties(${program} PROPERTIES RULE_LAUNCH_COMPILE "umask 077 &&")
            add_custom_command(TARGET ${program} POST_BUILD COMMAND chmod go-rwx $<TARGET_FILE:${program}> VERBATIM)
        endif()
    endforeach()
    enable_testing()
    add_test(NAME fvq_check COMMAND fvq_check)
endif()
