"""What pyproject.toml cannot say: the cffi extension, and c_ref/ as a subpackage beside those that are found."""

from setuptools import find_namespace_packages, setup

setup(
    packages=[*find_namespace_packages(include=["ascend_sim", "ascend_sim.*"]), "ascend_sim.c_ref"],
    package_dir={"ascend_sim": "ascend_sim", "ascend_sim.c_ref": "c_ref"},
    cffi_modules=["c_ref/cffi_build.py:builder"],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
