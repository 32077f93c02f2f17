// `predict --data -`, and the columns that are carried through.

#include <fmt/format.h>
#include <sys/stat.h>

#include <fstream>
#include <thread>

#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

struct PipedPets : Workspace {
  PipedPets() { ok(training("run", {"--set", "train.epochs=1"})); }

  static Words predicting(const std::string& source) {
    return {"predict", "run", "--data", source, "--id", "name", "--threads", "1"};
  }

  /// The file has the name that messages give standard input.
  Outcome from_file(const std::string& text) const {
    write("standard input", text);
    return run(predicting("standard input"));
  }

  Outcome from_pipe(const std::string& text) const {
    write("piped", text);
    return wait_for(start(predicting("-"), "exec <piped"));
  }

  /// False if the process has not written that many lines after a minute.
  bool comes_to_write(pid_t process, size_t lines) const {
    const std::string out = fmt::format(".{}.out", process);
    for (int tries = 0; tries < 30'000; ++tries) {
      if (exists(*this / out) && lines_of(read(out)).size() >= lines) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return false;
  }
};

/// Batches of other sizes round differently, so this keeps the ids and the classes.
Words ids_and_classes(const std::string& csv) {
  Words lines = lines_of(csv);
  for (std::string& line : lines) line.erase(line.find(',', line.find(',') + 1));
  return lines;
}

TEST_CASE("predict: standard input is answered row by row, before it ends") {
  const PipedPets here;
  REQUIRE(mkfifo((here / "pipe").c_str(), 0600) == 0);
  // Each piece but the last ends within the next row.
  Words pieces = {"name,height,mass\r\nrex,62,24000\r\nti", "ny,21,3500\r\n\r\n\"a\n",
                  "b\",,3000\r\n"};
  SUBCASE("plain") {}
  SUBCASE("a title, a mark of byte order and semicolons") {
    pieces = {"\xef\xbb\xbfMy pets;;\n;;\nmass;name;height\n24000;rex;62,5\n", "3500;tiny;21,5\n",
              "3000;b;20\n"};
  }
  const pid_t process = here.start(PipedPets::predicting("-"), "exec <pipe");
  std::ofstream pipe(here / "pipe");
  std::string all;
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    pipe << pieces[piece] << std::flush;
    all += pieces[piece];
    CHECK(here.comes_to_write(process, piece + 2));
  }
  pipe.close();
  const Outcome piped = here.wait_for(process);
  REQUIRE_MESSAGE(piped.code == 0, piped.err);
  const auto without_break = [](std::string text) {
    if (const size_t at = text.find("\"a\n"); at != std::string::npos) text.erase(at, 3);
    return ids_and_classes(text);
  };
  CHECK(without_break(piped.out) == without_break(here.from_file(all).out));
}

TEST_CASE("predict: standard input gives the results and the messages of a file") {
  const PipedPets here;
  const std::string head = "name,height,mass\na,62,24000\nb,21,3500\n";
  for (const std::string& text : {here.read("pets.csv"), head + "c,30,4000", head + "c,,4000\n\n\n",
                                  head + "Total,83,27500\n", head + "Total,5,3\n"}) {
    const Outcome piped = here.from_pipe(text);
    const Outcome filed = here.from_file(text);
    CHECK(piped.code == 0);
    CHECK(piped.out == filed.out);
    CHECK(piped.err == filed.err);
  }
  for (const char* fault : {"c,tall,4000\n", "c,30\n", "c,\"30,4000\n", "\xff,30,4000\n"}) {
    const Outcome piped = here.from_pipe(head + fault + "d,30,4000\n");
    CHECK(piped.code == 1);
    CHECK(piped.err == here.from_file(head + fault + "d,30,4000\n").err);
    CHECK(ids_and_classes(piped.out) == ids_and_classes(here.from_file(head).out));
  }
  for (const char* text : {"", "name,height,mass\n", "name,height\na,62\n"}) {
    const Outcome piped = here.from_pipe(text);
    CHECK(piped.code == 1);
    CHECK(piped.err == here.from_file(text).err);
  }
}

TEST_CASE("predict: `--id` takes several columns, and a name that holds a comma") {
  const PipedPets here;
  here.write("ids.csv", "height,mass,town,\"a,b\",code\n62,24000,Ely,x,007\n");
  const auto start_of = [&](const std::string& command, const Words& more) {
    Words words = {command, "run", "--data", "ids.csv"};
    words.insert(words.end(), more.begin(), more.end());
    return here.ok(words).out;
  };
  for (const Words& ids : {Words{"--id", "code,town"}, Words{"--id", "code", "--id", "town"}}) {
    const std::string out = start_of("predict", ids);
    CHECK(out.starts_with("code,town,size,"));
    CHECK_MENTIONS(out, "\n007,Ely,");
  }
  CHECK(start_of("predict", {"--id", "a,b"}).starts_with("\"a,b\",size,"));
  CHECK_MENTIONS(start_of("explain", {"--rows", "--id", "code,town"}), "\n007,Ely,");
  CHECK_MENTIONS(here.refusal({"predict", "run", "--data", "ids.csv", "--id", "code,twon"}),
                 "`twon`");
}

}  // namespace
}  // namespace dagweft::fixtures
