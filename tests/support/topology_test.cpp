// Machines that hwloc is told of, in place of this one.

#include <dagweft/support/topology.hpp>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

#include <dagweft/tests/scratch.hpp>

namespace dagweft {
namespace {

Topology topology_under(const char* variable, const std::string& value) {
  setenv(variable, value.c_str(), 1);
  Topology topology = read_topology();
  unsetenv(variable);
  return topology;
}

std::string xml_object(std::string_view type, unsigned threads, const std::string& attributes,
                       const std::string& children = {}) {
  return fmt::format(R"(<object type="{0}" cpuset="{1:#x}" complete_cpuset="{1:#x}" nodeset="0x1" )"
                     R"(complete_nodeset="0x1" {2}>{3}</object>)",
                     type, threads, attributes, children);
}

/// Cores of that many hardware threads each, which share one L2 cache.
std::string xml_cluster(unsigned first, unsigned cores, unsigned siblings, int cache_bytes) {
  const auto run = [](unsigned start, unsigned count) { return ((1U << count) - 1) << start; };
  std::string members;
  for (unsigned start = first; start < first + cores * siblings; start += siblings) {
    std::string threads;
    for (unsigned thread = start; thread < start + siblings; ++thread)
      threads += xml_object("PU", run(thread, 1), fmt::format(R"(os_index="{}")", thread));
    members += xml_object("Core", run(start, siblings), "", threads);
  }
  return xml_object("L2Cache", run(first, cores * siblings),
                    fmt::format(R"(cache_size="{}" depth="2" cache_type="0")", cache_bytes),
                    members);
}

TEST_CASE("topology: siblings count as one core, however they are numbered") {
  const Topology adjacent = topology_under("HWLOC_SYNTHETIC", "l2:4(size=1MiB) core:1 pu:2");
  CHECK(adjacent.cores.size() == 4);
  CHECK(adjacent.core_cache_bytes == 1 << 20);
  CHECK(adjacent.without_siblings(0b11111111) == CoreSet(0b01010101));
  // An affinity may hold only a core's second thread, or one that the topology lacks.
  CHECK(adjacent.without_siblings(0b1'00001110) == CoreSet(0b1'00000110));

  const Topology sockets = topology_under(
      "HWLOC_SYNTHETIC", "package:2 l3:1 l2:2(size=2MiB) core:1 pu:2(indexes=0,4,1,5,2,6,3,7)");
  CHECK(sockets.cores.size() == 4);
  CHECK(sockets.core_cache_bytes == 2 << 20);
  CHECK(sockets.without_siblings(0b11111111) == CoreSet(0b00001111));
  CHECK(sockets.without_siblings(0b11001100) == CoreSet(0b00001100));
}

TEST_CASE("topology: on a hybrid processor, the cache is an efficiency core's part") {
  const testing::Scratch folder;
  std::ofstream(folder / "hybrid.xml")
      << R"(<?xml version="1.0"?>)" << '\n'
      << R"(<topology version="2.0">)"
      << xml_object("Machine", 0xff, R"(allowed_cpuset="0xf" allowed_nodeset="0x1")",
                    xml_object("NUMANode", 0xff, R"(os_index="0")") +
                        xml_cluster(0, 1, 2, 2 << 20) + xml_cluster(2, 1, 2, 2 << 20) +
                        xml_cluster(4, 4, 1, 3 << 20))
      << "</topology>\n";
  const Topology hybrid = topology_under("HWLOC_XMLFILE", folder / "hybrid.xml");
  CHECK(hybrid.cores.size() == 6);
  CHECK(hybrid.core_cache_bytes == 768 << 10);
  CHECK(hybrid.without_siblings(0b11111111) == CoreSet(0b11110101));
}

TEST_CASE("topology: a machine need not tell its caches, and reading it moves no thread") {
  CHECK(topology_under("HWLOC_SYNTHETIC", "core:3 pu:1").core_cache_bytes == 0);
  const CoreSet allowed = allowed_cores();
  CHECK(read_topology().without_siblings(allowed).any());
  CHECK(allowed_cores() == allowed);
}

}  // namespace
}  // namespace dagweft
