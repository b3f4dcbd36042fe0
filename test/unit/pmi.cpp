#include "launch/pmi_wire.hpp"
#include "launch/process_mapping.hpp"

#include <gtest/gtest.h>

namespace weft::pmi {
namespace {

using Hosts = std::vector<std::int32_t>;

Hosts hosts(std::string_view mapping, std::size_t ranks) {
  return MappingParser(mapping, ranks).host_of_rank();
}

TEST(PmiMapping, AShortListRepeats) {
  EXPECT_EQ(hosts("(vector,(0,3,1))", 4), (Hosts{0, 1, 2, 0}));
  EXPECT_EQ(hosts("(vector,(0,2,2),(2,1,1))", 6), (Hosts{0, 0, 1, 1, 2, 0}));
}

TEST(PmiMapping, BareHostsAndRepetitionsAreUnderstood) {
  EXPECT_EQ(hosts("(vector,(0,1,2),1,(2,1,2),0)", 6), (Hosts{0, 0, 1, 2, 2, 0}));
  EXPECT_EQ(hosts("(vector,[(0,2,1)]x2,2)", 5), (Hosts{0, 1, 0, 1, 2}));
}

TEST(PmiMapping, HostsAreNumberedFromZeroWithoutGaps) {
  EXPECT_EQ(hosts("(vector,7,3,7)", 3), (Hosts{0, 1, 0}));
}

TEST(PmiMapping, HugeCountsCostNothing) {
  EXPECT_EQ(hosts("(vector,[(0,4000000000,4000000000)]x4000000000)", 2), (Hosts{0, 0}));
}

TEST(PmiMapping, EndlessNestingIsRefused) {
  EXPECT_EQ(hosts("(vector," + std::string(1 << 22, '['), 2), Hosts{});
}

TEST(PmiMapping, WhatIsNotUnderstoodGivesNoHosts) {
  for (const char *text : {"", "unknown", "(vector,)", "(vector,(0,1))", "(vector,(0,1,2)",
                           "(vector,(0,0,0))", "(vector,-1)", "(vector,[0]x0)"})
    EXPECT_EQ(hosts(text, 2), Hosts{}) << text;
}

TEST(PmiWire, OnlyPairsOfDigitsAreHexadecimal) {
  EXPECT_EQ(from_hex("41ff"), "A\xff");
  for (const char *text : {"4", "4g", "-1", "41-0"})
    EXPECT_EQ(from_hex(text), std::nullopt) << text;
}

TEST(PmiWire, MessagesAreFoundWhereverReadsEnd) {
  LineBuffer received;
  received.add("cmd=barrier_out\nvalues=no value=a=b  rc=");
  EXPECT_EQ(received.take().value().command(), "barrier_out");
  EXPECT_FALSE(received.take());
  received.add("-1 cmd=get_result\n");
  const WireMessage message = received.take().value();
  EXPECT_EQ(message.field("value"), "a=b");
  EXPECT_FALSE(message.succeeded());
}

} // namespace
} // namespace weft::pmi
