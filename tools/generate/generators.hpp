#pragma once

#include <string>

// Each returns the whole text of a file that follows from the definitions of ops and settings.

namespace dagweft {

std::string op_id_header();
std::string op_id_source();
std::string attributes_header();
std::string prims_header();
std::string model_schema();
std::string op_reference_page();
std::string ops_header();
std::string ops_source();
std::string train_settings_header();

}  // namespace dagweft
