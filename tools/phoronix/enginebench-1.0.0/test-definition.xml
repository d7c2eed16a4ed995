<?xml version="1.0"?>
<PhoronixTestSuite>
  <TestInformation>
    <Title>enginebench</Title>
    <Description>Times the training and inference of neural networks with the enginebench that is installed on the system. It has enginebench's two scores, and the models of tf_cnn_benchmarks.</Description>
    <ResultScale>images/sec</ResultScale>
    <Proportion>HIB</Proportion>
    <TimesToRun>3</TimesToRun>
  </TestInformation>
  <TestProfile>
    <Version>1.0.0</Version>
    <SupportedPlatforms>Linux</SupportedPlatforms>
    <SoftwareType>Benchmark</SoftwareType>
    <TestType>System</TestType>
    <Status>Unverified</Status>
    <EnvironmentSize>1</EnvironmentSize>
    <Maintainer>enginebench</Maintainer>
  </TestProfile>
  <TestSettings>
    <Option>
      <DisplayName>Work</DisplayName>
      <Identifier>work</Identifier>
      <Menu>
        <Entry>
          <Name>Training Score</Name>
          <Value>training_score</Value>
        </Entry>
        <Entry>
          <Name>Inference Score</Name>
          <Value>inference_score</Value>
        </Entry>
        <Entry>
          <Name>AlexNet, Batch 16</Name>
          <Value>--model=alexnet --batch_size=16</Value>
        </Entry>
        <Entry>
          <Name>AlexNet, Batch 64</Name>
          <Value>--model=alexnet --batch_size=64</Value>
        </Entry>
        <Entry>
          <Name>GoogLeNet, Batch 16</Name>
          <Value>--model=googlenet --batch_size=16</Value>
        </Entry>
        <Entry>
          <Name>GoogLeNet, Batch 64</Name>
          <Value>--model=googlenet --batch_size=64</Value>
        </Entry>
        <Entry>
          <Name>ResNet-50, Batch 16</Name>
          <Value>--model=resnet50 --batch_size=16</Value>
        </Entry>
        <Entry>
          <Name>ResNet-50, Batch 64</Name>
          <Value>--model=resnet50 --batch_size=64</Value>
        </Entry>
        <Entry>
          <Name>VGG-16, Batch 16</Name>
          <Value>--model=vgg16 --batch_size=16</Value>
        </Entry>
        <Entry>
          <Name>VGG-16, Batch 64</Name>
          <Value>--model=vgg16 --batch_size=64</Value>
        </Entry>
      </Menu>
    </Option>
    <Option>
      <DisplayName>Device</DisplayName>
      <Identifier>device</Identifier>
      <Menu>
        <Entry>
          <Name>CPU</Name>
          <Value>--device=cpu</Value>
        </Entry>
        <Entry>
          <Name>GPU</Name>
          <Value>--device=gpu</Value>
        </Entry>
      </Menu>
    </Option>
  </TestSettings>
</PhoronixTestSuite>
