// The query of departments.c, as DataFrame calls.
//
//   c++ -std=c++17 ffi/c/examples/departments.cpp -Iinclude -Ltarget/release -lsinter -o departments

#include <iomanip>
#include <iostream>
#include <sinter.hpp>

int main(int argc, char **argv) try {
  if (argc != 3) throw std::invalid_argument("usage: departments PEOPLE DEPARTMENTS");
  const sinter::Session session;
  const auto people = session.read("parquet", argv[1]), departments = session.read("parquet", argv[2]);
  const auto summary = people.filter("age > 30")
                           .join(departments, people["dept_id"] == departments["id"])
                           .group_by({departments["name"], "gender"})
                           .agg({sinter::avg("salary"), sinter::max("age")})
                           .sort({"name", "gender"});

  for (const auto &[name, gender, salary, age] : summary.rows<std::string, std::string, std::optional<double>, int>()) {
    std::cout << name << ' ' << gender << ' ' << std::fixed << std::setprecision(2);
    (salary ? std::cout << *salary : std::cout << "NULL") << ' ' << age << '\n';
  }
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
