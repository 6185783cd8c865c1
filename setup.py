"""What pyproject.toml cannot say: the C library, the cffi extension, and c_ref/ as a subpackage."""

import os
import sys
from pathlib import Path

from setuptools import Extension, find_namespace_packages, setup
from setuptools.command.build_ext import build_ext


def c_files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("c_ref").glob(pattern))


# A user's -Ofast reaches the link line, where it would turn on flush-to-zero for the whole process.
LINK_FLAGS = ["-O3", "-fno-fast-math"]
if sys.platform == "linux":
    # Calls stay inside each copy of the library, when a simulator has loaded another.
    LINK_FLAGS.append("-Wl,-Bsymbolic-functions")

# An "extension" with no Python in it, for simulators and C programs.
LIBRARY = Extension(
    "ascend_sim.native.libascend_sim",
    sources=[*c_files("src/**/*.c"), *c_files("dpi/*.c")],
    depends=c_files("**/*.h"),
    include_dirs=["c_ref/include"],
    extra_compile_args=["-std=c99", "-O3", "-ffp-contract=off", "-fno-fast-math", "-fvisibility=hidden"],
    extra_link_args=LINK_FLAGS,
)


class BuildLibraryAndBinding(build_ext):
    """Compiles the C once, so Python and simulators run the same machine code."""

    def get_ext_filename(self, fullname: str) -> str:
        """The library carries no Python tag, or -lascend_sim would not find it."""
        parts = fullname.split(".")  # setuptools also asks by the last part alone
        if parts[-1] == LIBRARY.name.rpartition(".")[2]:
            return os.path.join(*parts) + ".so"
        return super().get_ext_filename(fullname)

    def build_extensions(self) -> None:
        self.force = True  # a library that is up to date would be skipped, even if its objects are gone
        self.build_extension(LIBRARY)
        (binding,) = (extension for extension in self.extensions if extension is not LIBRARY)
        binding.extra_objects = self.compiler.object_filenames(c_files("src/**/*.c"), output_dir=self.build_temp)
        binding.extra_link_args = LINK_FLAGS
        self.build_extension(binding)


setup(
    packages=[*find_namespace_packages(include=["ascend_sim", "ascend_sim.*"]), "ascend_sim.c_ref"],
    package_dir={"ascend_sim": "ascend_sim", "ascend_sim.c_ref": "c_ref"},
    ext_modules=[LIBRARY],
    cffi_modules=["c_ref/cffi_build.py:builder"],
    cmdclass={"build_ext": BuildLibraryAndBinding},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
