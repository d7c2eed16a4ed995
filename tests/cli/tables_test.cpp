#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "runtime/data/tables/cell_values.h"
#include "runtime/formats/safetensors.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class CsvTables : public testing::Test {
 protected:
  // The price is 1000 for each unit of the area, and 20000 more in the north.
  static std::string houses(const std::string& header, const std::string& row) {
    std::string text = header;
    for (int n = 0; n < 60; ++n) {
      const int area = 40 + n * 37 % 60;
      text += fmt::format(fmt::runtime(row), area, n % 2 == 0 ? "north" : "south",
                          area + (n % 2 == 0 ? 20 : 0), n);
    }
    return text;
  }
  Words train_on(const std::string& text, const std::string& target = "price") const {
    return {"train", "--data_dir=" + folder.write("table.csv", text), "--target=" + target};
  }
  nlohmann::json saved_table() const {
    return nlohmann::json::parse(SafetensorsFile(saved).metadata().at("recipe"))
        .at("preprocessing")
        .at("table");
  }

  TemporaryFolder folder;
  std::string saved = folder.path("model.safetensors");
  std::string clean = houses("area,side,price\n", "{}.5,{},{}500\n");
};

TEST_F(CsvTables, ANumberIsLearntAndPredictedInItsOwnUnits) {
  EXPECT_EQ(run_json(train_on(clean) + Words{"--hidden=16", "--save=" + saved}).at("parameters"),
            3 * 16 + 16 + 16 + 1);
  EXPECT_LT(run_json({"eval", "--checkpoint=" + saved, "--data_dir=" + folder.path("table.csv")})
                .at("rms_error"),
            3000);
  const auto answers = run_json({"predict", "--checkpoint=" + saved, "--top=1",
                                 folder.write("new.csv", "Side;Area\n\nNORTH;70,5\nsouth;70,5\n")})
                           .at("answers");
  EXPECT_EQ(answers[0].at("line"), 3);
  EXPECT_NEAR(answers[0].at("price"), 90500, 4000);
  EXPECT_NEAR(answers[1].at("price"), 70500, 4000);
  EXPECT_THAT(
      run({"predict", "--checkpoint=" + saved, folder.write("new.csv", "side,area\nnorth,700\n")})
          .err,
      AllOf(HasSubstr("area is far outside"), HasSubstr("line 2")));
}

TEST_F(CsvTables, TextIsAClass) {
  run_json(train_on(clean, "side") + Words{"--save=" + saved});
  const auto answers = run_json({"predict", "--checkpoint=" + saved, "--top=1",
                                 folder.write("new.csv", "area,price\n70,70000\n70,90000\n")})
                           .at("answers");
  EXPECT_EQ(answers[0].at("class"), "south");
  EXPECT_EQ(answers[1].at("class"), "north");
}

TEST_F(CsvTables, ScalingAndCategoriesComeFromTheTrainingRowsAlone) {
  run_json(train_on("a,b,y\n1,u,0.5\n3,v,1.5\n1,U,0.5\n3,v,1.5\n900,w,7.5\n", "y") +
           Words{"--noshuffle", "--epochs=1", "--save=" + saved});
  const auto columns = saved_table().at("columns");
  EXPECT_EQ(columns[0].at("scaling"), nlohmann::json({{"mean", 2}, {"deviation", 1}}));
  EXPECT_EQ(columns[1].at("categories"), nlohmann::json({"u", "v"}));
}

TEST_F(CsvTables, FilesAsSpreadsheetsSaveThemGiveTheResultOfACleanOne) {
  const auto loss_on = [&](const std::string& text) {
    return run_json(train_on(text) + Words{"--epochs=1"}).at("epochs")[0].at("val_loss");
  };
  const auto expected = loss_on(clean);
  for (const std::string& text :
       {houses("\xEF\xBB\xBFHouses in 2024;;\r\n;;\r\nArea;Side;Price\r\n", "{},5;{};{}.500\r\n") +
            ";;\r\nTotal;;9\r\n",
        houses("sep=,\n,area,side,price,owner\n",
               "{3}, {0}.5 ,\"{1}\",\"${2},500.00\",\"Smith,\n{3}\"\n\n"),
        houses("id\tarea\tside\tprice\r", "{3}\t{0}.5\t{1}\t{2} 500\r") + "Source: the town"})
    EXPECT_EQ(loss_on(text), expected) << text.substr(0, 80);
}

TEST_F(CsvTables, WhatIsAmbiguousOrWrongIsNamed) {
  for (const auto& [text, cause] :
       std::map<std::string, std::string>{{"a;price\n1.234;1\n2.345;2\n", "--decimal=point"},
                                          {"a,price\n1,1\n2,2\nten,3\n", "line 4 of"},
                                          {"a,price\n1,1\n2,5,2\n", "has 3 cells"},
                                          {"a,price\n1,1\n\"2,2\n", "never closed"},
                                          {"a,cost\n1,1\n", "its columns are a, cost"},
                                          {",a,cost\n0,1,1\n", "its columns are a, cost"},
                                          {"a,a,price\n1,1,1\n2,2,2\n", "2 columns called a"},
                                          {"a,price\n", "no rows"},
                                          {"K\xF6ln,price\n1,1\n", "CSV UTF-8"}}) {
    const Outcome outcome = run(train_on(text));
    EXPECT_EQ(outcome.exit_code, 2) << text;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_THAT(run({"train", "--data_dir=" + folder.write("table.csv", clean)}).err,
              AllOf(HasSubstr("--target=COLUMN"), HasSubstr("area, side, price")));
}

TEST_F(CsvTables, OnlyColumnsInUseShowTheDecimalMarkAndTheCheckpointRemembersIt) {
  const Words train = train_on(houses("area,options,price\n", "{0},\"1,2\",\"{2},100\"\n")) +
                      Words{"--ignore_columns=options", "--epochs=1", "--save=" + saved};
  EXPECT_THAT(run(train).err, HasSubstr("--decimal=point"));
  run_json(train + Words{"--decimal=point"});
  const std::string table = folder.path("table.csv");
  EXPECT_GT(run_json({"eval", "--checkpoint=" + saved, "--data_dir=" + table}).at("rms_error"),
            1000);

  const Words again{"train", "--init_from=" + saved, "--data_dir=" + table};
  EXPECT_THAT(run(again + Words{"--num_classes=auto"}).err, HasSubstr("a class or a number"));
  EXPECT_THAT(run(again + Words{"--ignore_columns=Area"}).err, HasSubstr("has learnt from area"));
}

TEST_F(CsvTables, ACategoryMayBeCalledTotalAndAClassMayLookLikeANumber) {
  std::string text = "loss,rooms\n";
  for (int n = 0; n < 10; ++n) text += "partial,1\ntotal,2\nnone,3+\n";
  run_json(train_on(text, "rooms") + Words{"--num_classes=auto", "--save=" + saved});
  const auto answers = run_json({"predict", "--checkpoint=" + saved, "--top=1",
                                 folder.write("a.csv", "loss,x\ntotal,0\n"),
                                 folder.write("b.csv", "loss,x\nnone,0\n")})
                           .at("answers");
  EXPECT_EQ(answers.at(0).at("class"), "2");
  EXPECT_EQ(answers.at(1).at("class"), "3+");
  EXPECT_EQ(answers.at(1).at("file"), folder.path("b.csv"));
}

TEST(CellValues, AreReadAsSpreadsheetsShowThem) {
  using enum DecimalMark;
  EXPECT_EQ(number_in("-1,234.5", point), -1234.5);
  EXPECT_EQ(number_in("1.234,5 \u20AC", comma), 1234.5);
  EXPECT_EQ(number_in("(12)", point), -12);
  EXPECT_EQ(number_in("50%", point), 0.5);
  EXPECT_EQ(number_in("1,5E-1", comma), 0.15);
  for (const char* text : {"1,5", "0,125", "1.2.3", "inf", "2024-01-02", "12 kg", "--"})
    EXPECT_EQ(number_in(text, point), std::nullopt) << text;
}

}  // namespace
}  // namespace enginebench::test
