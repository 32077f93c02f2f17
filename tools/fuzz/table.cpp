// A CSV file, through `init` and then read for the model that it writes.

#include <dagweft/data/sources/open.hpp>
#include <dagweft/data/starter/starter.hpp>
#include <dagweft/fuzz/support/harness.hpp>

void dagweft::fuzz::try_input(std::string_view input) {
  const std::filesystem::path file = scratch_file("table.csv", input);
  const Document model{
      make_starter({.data = file, .target = "y", .directory = file.parent_path()}).model};
  const Network network = build_network(model);
  const Splits splits = open_splits({.network = network, .threads = 1}, file.parent_path());
  read_through(splits.train, network);
  require_no_refusal("what was fitted reads back from its run", [&] {
    fitted_from_json(parse_json({"run.json", to_string(to_json(splits.fitted))}));
  });
}
