# As from inside another ESP-IDF component, where the export must not register itself.
set(ESP_PLATFORM 1)
set(COMPONENT_DIR ${CMAKE_CURRENT_SOURCE_DIR})
add_subdirectory(${EXPORT} export)
target_link_libraries(app door)
