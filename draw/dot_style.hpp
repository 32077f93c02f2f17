#pragma once

#include <dagweft/draw/routes.hpp>

// The colours, shapes and labels of a picture, as Graphviz's attributes.

namespace dagweft {

/// In quotes. Different texts stay different.
std::string dot_id(std::string_view text);

/// Statements for the whole graph, its nodes and its edges.
std::vector<std::string> default_attributes(const Diagram& diagram, const Routes& routes);
std::string box_attributes(const Diagram::Box& box, bool left_to_right);
std::string frame_attributes(const Diagram::Group& group, size_t depth);
std::string frame_caption_attributes(const Diagram::Group& group);
std::string gate_attributes(const Routes::Gate& gate);
std::string leg_attributes(const Routes::Leg& leg);
std::string caption_attribute(std::string_view caption);

}  // namespace dagweft
