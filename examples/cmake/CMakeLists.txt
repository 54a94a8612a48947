cmake_minimum_required(VERSION 3.16)
project(histogram C)
add_executable(histogram histogram.c)
