// One model in several threads, and in the child of a `fork`.

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <future>
#include <thread>

#include <dagweft/dagweft.hpp>
#include <dagweft/tests/ops/trial.hpp>

namespace dagweft {
namespace {

// ThreadSanitizer does not let a forked child start threads.
#ifdef __SANITIZE_THREAD__
constexpr bool can_fork = false;
#else
constexpr bool can_fork = true;
#endif

/// Large enough to be worth its two threads.
Model two_thread_model() {
  Model model;
  const Tensor hidden = tanh(linear(model.input("x", {"batch", 256}), {.out_features = 256}));
  const Tensor guess = linear(hidden, {.out_features = 1}).named("guess");
  model.output(guess);
  model.add_loss(mse_loss(guess, model.input("y", {"batch", 1})));
  model.configure({.epochs = 1, .batch_size = 64});
  model.set_threads(2);
  return model;
}

Arrays random_rows(int64_t rows) {
  std::mt19937 random(rows);
  return {{"x", test::random_array({{rows, 256}}, -1, 1, random)},
          {"y", test::random_array({{rows, 1}}, -1, 1, random)}};
}

/// Whether the check holds in a forked child. One that hangs is ended by an alarm.
bool holds_in_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    [&]() noexcept { _exit(check() ? 0 : 1); }();
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

std::string error_of_predicting(Model& model) {
  try {
    model.predict(random_rows(1));
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST_CASE("api: threads that share a model predict, evaluate and read its weights") {
  Model model = two_thread_model();
  const auto agrees_with_a_copy = [&](int64_t rows) {
    const Arrays data = random_rows(rows);
    const Arrays expected = Model(model).predict(data);
    bool agrees = true;
    for (int round = 0; round < 20; ++round) {
      agrees &= test::mismatch(model.predict(data), expected, 0).empty();
      agrees &= model.evaluate(data)["loss"].number() > 0 && model.weights().size() == 4;
    }
    return agrees;
  };
  std::vector<std::future<bool>> results;
  for (const int64_t rows : {64, 70, 3})
    results.push_back(std::async(std::launch::async, agrees_with_a_copy, rows));
  for (auto& result : results) CHECK(result.get());
}

TEST_CASE("api: two threads are within `predict` of one model at the same time") {
  Model model;
  model.output(linear(model.input("x", {"batch", 1}), {.out_features = 1}));
  std::array<std::promise<void>, 2> has_begun;
  const auto meets_the_other = [&](int own) {
    bool has_met = false;
    const auto cell = [&](int64_t /*row*/) {
      has_begun[own].set_value();
      const std::future<void> other = has_begun[1 - own].get_future();
      has_met = other.wait_for(std::chrono::minutes(1)) == std::future_status::ready;
      return std::string_view("1.5");
    };
    model.predict(MemoryTable{{written_column("x", 1, cell)}});
    return has_met;
  };
  std::future<bool> second = std::async(std::launch::async, meets_the_other, 1);
  CHECK(meets_the_other(0));
  CHECK(second.get());
}

TEST_CASE("api: while `fit` runs, only its own thread may use the model") {
  Model model = two_thread_model();
  const auto on_another_thread = [&] {
    return std::async(std::launch::async, error_of_predicting, std::ref(model)).get();
  };
  std::vector<std::string> errors;
  model.fit(random_rows(64), {.on_epoch = [&](const Object&) {
              errors = {error_of_predicting(model), on_another_thread()};
            }});
  CHECK(errors.at(0) == "");
  CHECK(errors.at(1).c_str() == doctest::Contains("another thread is fitting this model"));
  CHECK(on_another_thread() == "");
}

TEST_CASE("api: a forked child predicts, trains and ends its model" * doctest::skip(!can_fork)) {
  std::optional<Model> model = two_thread_model();
  const Arrays data = random_rows(128);
  model->fit(data);
  Model further = *model;
  further.fit(data);
  const Arrays trained = further.weights();
  const Arrays expected = model->predict(data);
  CHECK(holds_in_child([&] {
    const bool predicts = test::mismatch(model->predict(data), expected, 0).empty();
    model->fit(data);
    const bool trains = test::mismatch(model->weights(), trained, 0).empty();
    model.reset();
    return predicts && trains;
  }));
  CHECK(test::mismatch(model->predict(data), expected, 0) == "");
}

TEST_CASE("api: a child refuses a model that was in use at the fork" * doctest::skip(!can_fork)) {
  Model model = two_thread_model();
  bool refuses = false;
  const auto fork_now = [&] {
    refuses = holds_in_child([&] {
      return error_of_predicting(model).find("when the process was forked") != std::string::npos;
    });
  };
  model.fit(random_rows(64), {.on_epoch = [&](const Object&) { std::jthread other(fork_now); }});
  CHECK(refuses);
}

}  // namespace
}  // namespace dagweft
