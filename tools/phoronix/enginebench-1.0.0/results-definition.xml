<?xml version="1.0"?>
<PhoronixTestSuite>
  <ResultsParser>
    <OutputTemplate>Result: #_RESULT_#</OutputTemplate>
    <LineHint>Result:</LineHint>
  </ResultsParser>
</PhoronixTestSuite>
