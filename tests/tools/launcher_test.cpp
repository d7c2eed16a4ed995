#include <gmock/gmock.h>

#include "tests/support/program.h"

namespace enginebench::test {
namespace {

// A made-up bundle, whose plug-in needs two libraries that no host has.
class Launcher : public testing::Test {
 protected:
  void SetUp() override {
    compile("made/libfirst.so.1", {"-Wl,-soname,libfirst.so.1"});
    compile("made/libsecond.so.1", {"-Wl,-soname,libsecond.so.1"});
    compile(
        "lib/enginebench/libenginebench_cuda.so",
        {"-Wl,--no-as-needed", top.path("made/libfirst.so.1"), top.path("made/libsecond.so.1")});
    for (const std::string name : {"enginebench", "gpu_tests"}) {
      write_program("bin/" + name, read_file(SOURCE_DIR "/tools/packaging/launcher.sh"));
      write_program("libexec/" + name,
                    "#!/bin/sh\necho \"" + name + " $* with $LD_LIBRARY_PATH\"\n");
    }
  }

  void compile(const std::string& library, const Words& flags) const {
    const Outcome outcome = Process(Words{"c++", "-shared", "-nostdlib", top.write("empty.cpp", ""),
                                          "-o", top.write(library, "")} +
                                    flags)
                                .finish();
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  }
  void write_program(const std::string& name, const std::string& text) const {
    std::filesystem::permissions(top.write(name, text), std::filesystem::perms::owner_all);
  }
  // Returns the wheels' folders, as a search path.
  std::string install_wheels(const std::string& site,
                             const Words& wheels = {"first", "second"}) const {
    std::string path;
    for (const std::string& wheel : wheels) {
      const std::string folder = (site + "/nvidia/").append(wheel).append("/lib");
      const std::string file = "/lib" + wheel + ".so.1";
      top.write(folder + file, read_file(top.path("made" + file)));
      path += (path.empty() ? "" : ":") + top.path(folder);
    }
    return path;
  }
  std::string launch(const Words& environment, const std::string& name = "enginebench") const {
    const Words clean{"env", "-i", std::string("PATH=") + std::getenv("PATH"),
                      "HOME=" + top.path("home")};
    const Outcome outcome =
        Process(clean + environment + Words{top.path("bin/" + name), "bench"}).finish();
    EXPECT_EQ(outcome.err, "");
    return outcome.out;
  }

  TemporaryFolder top;
};

TEST_F(Launcher, FindsTheWheelsThatPythonSeesForEveryProgram) {
  const std::string wheels = install_wheels("my site-packages");
  const std::string python = "PYTHONPATH=" + top.path("my site-packages");
  EXPECT_EQ(launch({python}), "enginebench bench with " + wheels + "\n");
  EXPECT_EQ(launch({python, "LD_LIBRARY_PATH=/given"}, "gpu_tests"),
            "gpu_tests bench with /given:" + wheels + "\n");
}

TEST_F(Launcher, PassesOverWheelsThatLackALibrary) {
  install_wheels("venv/lib/python3.12/site-packages", {"first"});
  const std::string wheels = install_wheels("home/.local/lib/python3.9/site-packages");
  EXPECT_EQ(launch({"VIRTUAL_ENV=" + top.path("venv")}), "enginebench bench with " + wheels + "\n");
}

TEST_F(Launcher, AddsNothingIfTheHostHasTheLibrariesOrNoWheelsHelp) {
  EXPECT_EQ(launch({}), "enginebench bench with \n");
  install_wheels("conda/lib/python3.12/site-packages");
  EXPECT_EQ(launch({"CONDA_PREFIX=" + top.path("conda"), "LD_LIBRARY_PATH=" + top.path("made")}),
            "enginebench bench with " + top.path("made") + "\n");
}

}  // namespace
}  // namespace enginebench::test
