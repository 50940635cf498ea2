"""Rigid registration by the correlation within small patches, which contrast and shading spare.

A pose is a 4x4 matrix that takes a point of the fixed image's world to the moving image's.
"""
