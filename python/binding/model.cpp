// Making, storing and using a model.

#include <fmt/format.h>

#include "binding.hpp"

namespace dagweft::python {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

Overwrite overwrite_if(bool overwrites) { return overwrites ? Overwrite::yes : Overwrite::no; }

/// By way of its text, so that a message can quote the lines at fault.
Model model_of_dict(const nb::dict& dict) {
  const CallerLine line;
  const CallSite site = line;
  Source source{fmt::format("<the dict at {}:{}>", site.file_name(), site.line()),
                to_pretty_string(json_from(dict))};
  return Model(Document{parse_json(std::move(source)), std::filesystem::current_path()});
}

/// Runs a call that gives warnings.
Model warning_of(const std::function<Model(Diagnostics*)>& import) {
  Diagnostics warnings;
  Model model = without_gil([&] { return import(&warnings); });
  tell("warn", to_python(warnings));
  return model;
}

void bind_making(nb::class_<Model>& model) {
  model.def(nb::init<>())
      .def(nb::init<std::string_view>())
      .def_static("of_dict", model_of_dict)
      .def_static("load", &Model::load, WithoutGil())
      .def_static("from_bytes",
                  [](const nb::bytes& bytes) {
                    const std::string_view view(bytes.c_str(), bytes.size());
                    return without_gil([&] { return Model::from_bytes(view); });
                  })
      .def_static("import_onnx",
                  [](const Path& file, const nb::dict& shapes) {
                    return warning_of(
                        std::bind_front(Model::import_onnx, file, json_from(shapes).object()));
                  })
      .def_static("import_pretrained",
                  [](const Path& folder) {
                    return warning_of(std::bind_front(Model::import_pretrained, folder));
                  })
      .def(
          "copy", [](const Model& self) { return self; }, WithoutGil())
      .def("add_loss", [](Model& self, const Tensor& loss,
                          double weight) { self.add_loss(loss, weight, CallerLine()); })
      .def(
          "set",
          [](Model& self, std::string_view path, nb::handle value) {
            self.set(path, json_from(value), CallerLine());
          },
          "path"_a, "value"_a.none())
      .def("set_threads", &Model::set_threads);
}

nb::object export_model(const Model& model, const Path& file, std::optional<ExportForm> form,
                        std::optional<double> interval) {
  return to_python(without_gil([&] { return model.export_onnx(file, {form, interval}); }));
}

void bind_storing(nb::class_<Model>& model) {
  model.def("document", [](const Model& self) { return to_python(self.document().root); })
      .def("has_windows",
           [](const Model& self) { return !self.document().root["data"]["window"].is_null(); })
      .def("check", [](const Model& self) { return to_python(self.check()); })
      .def("draw", &Model::draw, "file"_a, "depth"_a.none(), WithoutGil())
      .def("drawing", &Model::drawing, "ending"_a, "depth"_a.none(), WithoutGil())
      .def("save_definition", &Model::save_definition, WithoutGil())
      .def(
          "save",
          [](const Model& self, const Path& folder, bool overwrite) {
            self.save(folder, overwrite_if(overwrite));
          },
          WithoutGil())
      .def("to_bytes",
           [](const Model& self) {
             const std::string bytes = without_gil([&] { return self.to_bytes(); });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("export_onnx", export_model, "file"_a, "form"_a.none(), "interval"_a.none());
}

void bind_weights(nb::class_<Model>& model) {
  model.def("weights", [](const Model& self) { return to_python(self.weights()); })
      .def("set_weights", [](Model& self, const Data& data) { self.set_weights(data.copies()); })
      .def("load_weights",
           [](Model& self, const Path& path, const std::vector<std::string>& fresh) {
             return to_python(without_gil([&] { return self.load_weights(path, fresh); }));
           })
      .def("reset", &Model::reset, WithoutGil())
      .def("forward",
           [](Model& self, const Data& feed, bool is_training) {
             self.set_mode(is_training ? Mode::training : Mode::inference);
             return to_python(without_gil([&] { return self.forward(feed.copies()); }));
           })
      .def("backward", [](Model& self, const Data& upstream) {
        return to_python(without_gil([&] { return self.backward(upstream.copies()); }));
      });
}

nb::object evaluate_data(Model& model, const Data& data, std::optional<double> interval) {
  Notes notes;
  return to_python(
      Json(notes.around([&] { return model.evaluate(data.ref(), interval, notes.collector()); })));
}

nb::dict predict_arrays(Model& model, const Data& data, std::optional<double> interval,
                        bool classes, uint64_t seed) {
  Notes notes;
  return to_python(notes.around(
      [&] { return model.predict(data.ref(), {interval, classes, seed}, notes.collector()); }));
}

PredictedTable predicted_table(Model& model, const Data& data, std::optional<double> interval,
                               const std::vector<std::string>& ids) {
  Notes notes;
  return notes.around(
      [&] { return model.predict_table(data.ref(), {interval, ids, notes.collector()}); });
}

template <auto convert>
auto predict_as(Model& model, const Data& data, std::optional<double> interval,
                const std::vector<std::string>& ids) {
  return convert(predicted_table(model, data, interval, ids));
}

nb::object explain_data(Model& model, const Data& data, bool rows, uint64_t seed) {
  Notes notes;
  return to_python(Json(
      notes.around([&] { return model.explain(data.ref(), {rows, seed, notes.collector()}); })));
}

}  // namespace

void bind_model(nb::class_<Model>& model) {
  nb::enum_<ExportForm>(model, "ExportForm")
      .value("tensors", ExportForm::tensors)
      .value("columns", ExportForm::columns);
  bind_making(model);
  bind_storing(model);
  bind_weights(model);
  model.def("input_names", &Model::input_names)
      .def("classes", [](const Model& self,
                         std::string_view label) { return self.classes(label, CallerLine()); })
      .def("evaluate", evaluate_data, "data"_a, "interval"_a.none())
      .def("predict_arrays", predict_arrays, "data"_a, "interval"_a.none(), "classes"_a, "seed"_a)
      .def("sample",
           [](Model& self, int64_t count, uint64_t seed) {
             return to_python(without_gil([&] { return self.sample(count, seed); }));
           })
      .def("predict_columns", predict_as<columns_to_python>, "data"_a, "interval"_a.none(), "ids"_a)
      .def("predict_row", predict_as<row_to_python>, "data"_a, "interval"_a.none(), "ids"_a)
      .def("explain", explain_data);
}

}  // namespace dagweft::python
