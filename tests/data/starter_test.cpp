#include <doctest/doctest.h>

#include <array>

#include <fmt/format.h>

#include <dagweft/data/starter/starter.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/data/fixture.hpp>

namespace dagweft::testing {
namespace {

/// What was made of each column, once the model has proved to fit its data.
std::string starter_report(const Scratch& folder, std::string_view data, const std::string& target,
                           StarterRequest request = {}) {
  request.data = folder / data;
  request.target = target;
  request.directory = folder / "";
  const Starter starter = make_starter(request);
  const Network network = build_network({starter.model});
  CHECK(network.diagnostics.empty());
  CHECK(open_splits({network}, folder / "").validation.has_value());
  std::string report;
  for (const ColumnVerdict& verdict : starter.verdicts) {
    report += fmt::format("{}: {}: {}\n", verdict.column, verdict.role, verdict.reason);
  }
  for (const Leak& leak : starter.leaks)
    report += leak.feature + " gives away " + leak.target + "\n";
  return report + to_string(starter.model);
}

TEST_CASE("starter: it says what it made of each column") {
  const Scratch folder;
  std::string table = "n,userId,name,same,size,rooms,street,day,ok,price,kind\n";
  for (int row = 0; row < 400; ++row) {
    table += fmt::format("{},{},name {},7,{},{},s{},2024-01-{},{},{}.5,{}\n", row, row * 977, row,
                         row % 10 ? std::to_string(row % 97) : "unknown",
                         row % 4 ? std::to_string(row % 3) : "3+", row % 150, 1 + row % 28,
                         row % 2 == 0, row % 89, row == 5 ? "" : std::to_string(1 + row % 3));
  }
  write_file(folder / "t.csv", table);
  CHECK_MENTIONS(starter_report(folder, "t.csv", "price,Kind"), "n: left out: an identifier",
                 "userId: left out: an identifier", "name: left out",
                 "same: left out: always the same", "size: feature: a number; 40 missing",
                 "rooms: feature: 4 categories, one-hot",
                 "street: feature: 150 categories, embedded", "day: feature: a date",
                 "ok: feature: true or false", "price: target: a number", "kind: target: 3 classes",
                 "1 missing, whose rows are left out");
  CHECK_THROWS_WITH(starter_report(folder, "t.csv", "prize"),
                    doctest::Contains("did you mean `price`"));
}

TEST_CASE("starter: the only feature is kept, though it counts the rows") {
  const Scratch folder;
  std::string table = "x,y\n";
  for (int row = 0; row < 50; ++row) table += fmt::format("{},{}\n", row, 2 * row);
  write_file(folder / "t.csv", table);
  CHECK_MENTIONS(starter_report(folder, "t.csv", "y"), "x: feature", "y: target: a number");
}

TEST_CASE("starter: ids too long for a number are categories, and `NA` among codes is a class") {
  const Scratch folder;
  std::string table = "user,region\n";
  for (int row = 0; row < 60; ++row) {
    table +=
        fmt::format("123456789012345678{},{}\n", row % 4, std::array{"EU", "NA", "AS"}[row % 3]);
  }
  write_file(folder / "t.csv", table);
  CHECK_MENTIONS(starter_report(folder, "t.csv", "region"), "user: feature: 4 categories",
                 "region: target: 3 classes\n");
}

TEST_CASE("starter: names with a dollar are not taken for vars") {
  const Scratch folder;
  std::string table = "$width,price\n";
  for (int row = 0; row < 30; ++row)
    table += fmt::format("{}.5,{}\n", row, std::string(1 + row % 3, '$'));
  write_file(folder / "t.csv", table);
  CHECK_MENTIONS(starter_report(folder, "t.csv", "price"), "$width: feature", "3 classes");
}

TEST_CASE("starter: a path that leads to no image is named with its row") {
  const Scratch folder;
  copy_file(data_file("grey.png"), folder / "a.png");
  write_file(folder / "t.csv", "photo,y\na.png,cat\nb.png,dog\n");
  CHECK_THROWS_WITH(starter_report(folder, "t.csv", "y"),
                    doctest::Contains("row 3, column `photo`"));
}

TEST_CASE("starter: a folder of images") {
  const Scratch folder;
  for (const char* name : {"cats/a.png", "cats/b.png", "dogs/a.png", "dogs/b.png"}) {
    create_directories((folder / "pets" / name).parent_path());
    copy_file(data_file("grey.png"), folder / "pets" / name);
  }
  CHECK_MENTIONS(starter_report(folder, "pets", ""), "grey images, at 16 by 16", "2 classes");

  create_directories(folder / "set/test");
  for (const char* split : {"set/Train", "set/val"}) {
    copy(folder / "pets", folder / split, std::filesystem::copy_options::recursive);
  }
  CHECK_MENTIONS(starter_report(folder, "set", ""), R"("categorical": "class")",
                 R"("train": "set/Train", "validation": "set/val", "inputs")");
}

TEST_CASE("starter: units, times, codes, serial numbers and marks of a missing value") {
  const Scratch folder;
  std::string table = "Order No.,weight,fee,room,call,PLZ,store_id,VALID,age,grade,y\n";
  for (int row = 0; row < 400; ++row) {
    const Json::List marks = {"unknown", "k.A.", "refused"};
    table += fmt::format("{},{} kg,CHF {}.50,Room {},{}:30:00,0106{},{},{},{},{},{} m²\n", row * 7,
                         row % 47, row % 31, row % 9, row % 30, row % 5, row % 7, row % 11,
                         row < 6 ? marks[row % 3].text() : std::to_string(row % 61), row % 4,
                         row * 37 % 101);
  }
  write_file(folder / "t.csv", table);
  CHECK_MENTIONS(starter_report(folder, "t.csv", "y"), "Order No.: left out: an identifier",
                 "weight: feature: a number, in kg", "fee: feature: a number, in CHF",
                 "room: feature: 9 categories", "call: feature: a time",
                 "PLZ: feature: 5 categories", "store_id: feature: 7 categories",
                 "VALID: feature: a number", "age: feature: a number; 6 missing",
                 "y: target: a number");
  CHECK_MENTIONS(
      starter_report(folder, "t.csv", "y", {.excluded = {"age,room"}, .categorical = {"grade"}}),
      "age: left out: as asked", "room: left out", "grade: feature: 4 categories");
  CHECK_MENTIONS(starter_report(folder, "t.csv", "room,grade"), "room_label_loss",
                 "grade_label_loss");
}

TEST_CASE("starter: it points out a feature that gives the target away, and a rare class") {
  const Scratch folder;
  std::string table = "noise,flag,reason,tax,price,left\n";
  for (int row = 0; row < 300; ++row) {
    // Sorted by `left`, which must not make every feature look like it.
    const int price = row * 37 % 293;
    table += fmt::format("{}.5,{},{},{},{},{}\n", row * 53 % 97, row % 2, row < 100 ? "moved" : "",
                         price * 0.19, price, row < 100 ? "yes" : (row < 298 ? "no" : "died"));
  }
  write_file(folder / "t.csv", table);
  const std::string report = starter_report(folder, "t.csv", "price,left");
  CHECK_MENTIONS(report, "\ntax gives away price\nreason gives away left\n{",
                 "`died` has only 2 of the rows");
  CHECK(report.find("noise gives") == std::string::npos);
}

}  // namespace
}  // namespace dagweft::testing
