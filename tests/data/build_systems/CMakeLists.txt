cmake_minimum_required(VERSION 3.16)
project(app C)
add_executable(app main.c)
include(${SYSTEM}.cmake)
