"""Adds the Go library and the explorer's files to a wheel, and their sources to a source distribution."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_LIBRARY_SUFFIXES = {"darwin": "dylib", "windows": "dll"}
# Go's oldest supported macOS, unless the environment sets a later one.
_MACOS_VERSION = os.environ.get("MACOSX_DEPLOYMENT_TARGET", "13.0")


class GoLibraryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        module = Path(self._run_go("list", "-m", "-f", "{{.Dir}}").strip())
        explorer = module / "internal/server/explorer/static"
        if self.target_name == "sdist":
            # The module's root becomes the archive's, so ./native is still a package of it.
            directories = self._run_go(
                "list", "-deps", "-f", "{{if and .Module .Module.Main .DepOnly}}{{.Dir}}{{end}}", "./native"
            )
            files = [module / "go.mod", module / "go.sum", module / "LICENSE", *explorer.iterdir()]
            files += [file for directory in directories.splitlines() for file in Path(directory).iterdir() if _is_source(file)]
            build_data["force_include"].update({str(file): file.relative_to(module).as_posix() for file in files})
            return

        system, architecture = self._run_go("env", "GOOS", "GOARCH").split()
        package = Path(self.root, "src", "quiver")  # where an editable installation finds the files too
        shutil.copytree(explorer, package / "explorer", dirs_exist_ok=True)
        library = package / f"libquiver.{_LIBRARY_SUFFIXES.get(system, 'so')}"
        self._run_go(
            "build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s", "-o", str(library), "./native"
        )
        library.with_suffix(".h").unlink(missing_ok=True)
        build_data["force_include"].update({str(library): f"quiver/{library.name}", str(module / "LICENSE"): "quiver/LICENSE"})
        # The library is loaded with ctypes, so one wheel serves every Python on this platform.
        build_data.update(pure_python=False, tag=f"py3-none-{_get_platform_tag(system, architecture)}")

    def _run_go(self, *arguments: str) -> str:
        environment = {**os.environ, "CGO_ENABLED": "1", "MACOSX_DEPLOYMENT_TARGET": _MACOS_VERSION}
        try:
            return subprocess.check_output(["go", *arguments], cwd=self.root, env=environment, encoding="utf-8")
        except FileNotFoundError:
            raise RuntimeError("building quiver-graph needs Go (https://go.dev/dl) and a C compiler on PATH") from None


def _get_platform_tag(system: str, architecture: str) -> str:
    if system == "darwin":  # Python's own tag may be universal2, but Go compiles for one architecture
        return f"macosx_{_MACOS_VERSION.split('.')[0]}_0_{'x86_64' if architecture == 'amd64' else architecture}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")


def _is_source(file: Path) -> bool:
    return file.suffix in (".go", ".s", ".h") and not file.name.endswith("_test.go")
